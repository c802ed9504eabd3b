# What every host gets, unless a later layer says otherwise.

admins:
  ops:
    comment: Operations
    keys:
      # Put your own public key here. This one lets nobody in: it is tied to an address kept for examples.
      - from="192.0.2.1" ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIG300PDtGypvXPmolvVgJzDNB1Sdgb47mzU2yCskGVof placeholder

sshd:
  AllowGroups: admins
  KbdInteractiveAuthentication: false
  MaxAuthTries: 3
  PasswordAuthentication: false
  PermitRootLogin: false
  X11Forwarding: false

sysctls:
  net.ipv4.conf.all.accept_redirects: 0
  net.ipv4.conf.all.accept_source_route: 0
  net.ipv4.conf.all.send_redirects: 0
  net.ipv4.tcp_syncookies: 1

site:
  title: It works
  root: /srv/www
  headers:
    X-Content-Type-Options: nosniff
