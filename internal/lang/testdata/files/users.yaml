users:
  ada: {uid: 1}
  bob: {uid: 2}
motd: hello
