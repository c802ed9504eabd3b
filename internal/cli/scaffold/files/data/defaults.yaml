greeting: This host is managed by tend.
web:
  port: 8080
