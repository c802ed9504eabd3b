proxy:
  hosts:
    admin.example.com:
      port: 8443
      upstreams: ["192.0.2.20:9000"]
