root: /srv
prot: 80
