package network

const interfaceDoc = "Manages a network interface: its state, MTU, MAC address and master, and creates virtual ones.\n" +
	"\n" +
	"With a `type`, the link is created if it is not there, and starts switched on, as does the other end of a veth. " +
	"A link of that name and another type is an error, and is left alone. " +
	"A vlan or vxlan whose `parent`, `id`, `local`, `remote` or `port` differs is deleted and made again, " +
	"so it loses the addresses and routes that the program does not declare. " +
	"A vlan cannot be switched on while its `parent` is down, and waits for that. " +
	"A veth's `peer` is used only to create it: that end may then be renamed, or moved to another namespace.\n" +
	"\n" +
	"Without a `type`, the link is someone else's to create, and is waited for: a daemon configures it, and what depends on it, " +
	"the moment it appears. Until then it counts as failed, and they as blocked.\n" +
	"\n" +
	"If the kernel refuses one setting, the others are taken back. " +
	"An interface comes after its `master`, its `parent` and the veth whose peer it is. " +
	"Nothing is written to disk, so after a reboot the settings are back when tend runs.\n" +
	"\n" +
	"Undo removes a link that tend created, and otherwise puts back the settings that it managed."

const interfaceExample = `interface "br0" { type = "bridge", up = true, mtu = 9000 }
interface "eth1" { master = "br0", up = true, mtu = 9000 }

interface "vx42" { type = "vxlan", id = 42, remote = "192.0.2.7", parent = "eth0" }
interface "eth0.100" { type = "vlan", id = 100, parent = "eth0" }
interface "old0" { state = "absent" }
`

const addressDoc = "Manages one IPv4 or IPv6 address on an interface.\n" +
	"\n" +
	"The interface's other addresses are left alone. Removing the first IPv4 address of a subnet " +
	"keeps the others, whatever `promote_secondaries` says. " +
	"Two resources conflict if they name the same address on the same interface, however it is spelt. " +
	"As in the kernel, IPv4 addresses with different prefix lengths are different addresses, and IPv6 ones are not. " +
	"An address comes after its interface, and waits for it if it does not exist yet.\n" +
	"\n" +
	"A new IPv6 address counts as added once duplicate address detection has passed, which takes a second or two; " +
	"if another host has it, the resource fails. On a link with no carrier there is no wait, and a daemon announces the address when the carrier comes. " +
	"Announcing needs the CAP_NET_RAW capability; without it there is a warning.\n" +
	"\n" +
	"With a `lifetime` the address is **floating**. The daemon renews it four times in each lifetime, which is not a repair. " +
	"If the daemon stops, is killed or is frozen, or the resource leaves the program, the kernel removes the address " +
	"within the lifetime and about one second more. " +
	"With `while` it floats too, and is never on two nodes at once: see [Leadership](leadership.md#floating-addresses). " +
	"A floating IPv4 address turns `promote_secondaries` on for its interface, so that it takes no other address with it. " +
	"`host.address` is never a floating address; before Linux 5.18 that holds only for lifetimes up to 30s.\n" +
	"\n" +
	"Undo removes an address that tend added, and adds, as a permanent one, an address that it removed."

const addressExample = `address "192.0.2.10/24" { interface = "eth0" }
address "2001:db8::10/64" { interface = "eth0" }

address "service" { cidr = "192.0.2.100/32", interface = "eth0", lifetime = 5s }
`

const routeDoc = "Manages one IPv4 or IPv6 route.\n" +
	"\n" +
	"A route is known by its destination, metric and table, and two resources that agree on these conflict. " +
	"If the route there has another gateway, or several, it is replaced in one step. Routes to the same destination with " +
	"another metric or table are left alone, also by `state = \"absent\"`, which removes only those that match " +
	"the `via`, `interface` and `source` that it gives. An IPv4 route that another has been put in front of is moved to the front again.\n" +
	"\n" +
	"A route comes after its interface, its source address, and the address whose subnet holds its gateway, " +
	"or a direct route that does and is no wider than /24 (/64 for IPv6). " +
	"While its gateway is unreachable or its interface is missing or down it fails, " +
	"and a daemon adds it the moment that ends. " +
	"The routes that the kernel drops without an event, when a link goes down or an address goes, are repaired too.\n" +
	"\n" +
	"tend keeps a copy of each routing table that the program uses, at some 300 bytes a route. " +
	"It does not create routes with several gateways, nexthop objects or policy rules, nor read table names from /etc/iproute2.\n" +
	"\n" +
	"Undo removes the route, and puts back the one that it replaced."

const routeExample = `route "default" { via = "192.0.2.1" }
route "backup" { to = "default", via = "198.51.100.1", metric = 200 }
route "::/0" { via = "fe80::1", interface = "eth0" }

route "10.8.0.0/16" { interface = "tun0", table = 100 }
route "203.0.113.0/24" { type = "blackhole" }
`
