sites:
  blog: {port: 8080}
