proxy:
  max_workers: 8
  hosts:
    blog.example.com:
      upstreams: ["192.0.2.11:8080", "192.0.2.12:8080"]
