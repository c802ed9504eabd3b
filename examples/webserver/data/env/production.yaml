sysctls:
  net.core.somaxconn: 8192
