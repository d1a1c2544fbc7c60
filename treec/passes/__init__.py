"""What the rules mean, and their lowering to the form that every target runs."""
