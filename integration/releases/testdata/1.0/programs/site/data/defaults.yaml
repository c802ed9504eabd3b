sites:
  blog: &usual {root: /srv/blog, port: 81}
  wiki: {root: /srv/wiki, idle: 1m}
