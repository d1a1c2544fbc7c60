"""Rule files that several tests share."""

CREDIT_LIMIT = """\
treec 1
model credit_limit

input income: number
input late_payments: integer
input grade: ordered ["A", "B", "C", "D"]
input housing: category ["own", "rent", "family"]
input `opened on`: date
output decision: category ["approve", "refer", "decline"]

# The first match wins, and every block ends in "otherwise".
when income is missing or late_payments is missing or housing is unknown:
  incomplete: decision = "refer"
when late_payments >= 3 and grade >= "C":  # policy 4.2
  arrears: decision = "decline"
when income <= 32_000:
  when housing in ["own", "family"] and `opened on` < 2024-01-01:
    R3: decision = "approve"
  otherwise:
    R4: decision = "refer"
otherwise:
  R5: decision = "approve"

expect income = 20_000, late_payments = 0, grade = "A", housing = "rent" -> R4
"""


def edited(old, new, text=CREDIT_LIMIT):
    assert old in text
    return text.replace(old, new, 1)
