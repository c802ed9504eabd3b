sites:
  - root: /srv/a
  - root: /srv/b
    port: 81
wait: 30s
empty:
