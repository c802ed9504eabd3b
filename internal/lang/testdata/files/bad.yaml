sites:
  - root: /srv/a
    port: eighty
