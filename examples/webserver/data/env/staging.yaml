site:
  title: Staging
  headers:
    X-Robots-Tag: noindex
