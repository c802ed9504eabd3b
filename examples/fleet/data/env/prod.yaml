admins: [ada]
