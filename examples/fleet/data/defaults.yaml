admins: [lin, ada]
