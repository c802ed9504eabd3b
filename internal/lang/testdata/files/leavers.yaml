users:
  bob: null
  eve: null
motd: null
