name: credit
profile: credit
flags:
  send_anonymous_usage_stats: false
