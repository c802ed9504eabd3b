package exchange

const exportDoc = `Offers a resource to the nodes that collect it.

It is written ` + "`export KIND \"NAME\" { … }`" + `, with the fields of that kind and those below, and is not
applied on this node unless this node collects it too. The kind's fields, ` + "`tags`, `before`, `notify` and `subscribe`" + `
cross the cluster. ` + "`after`" + ` and the other common fields govern the posting, here. A secret is refused.
It is withdrawn when it leaves the program: ` + "`on_remove` is `\"undo\"`" + ` unless it is set.`

const exportExample = `export file "/etc/haproxy/backends/${host.name}.cfg" {
  content = "server ${host.name} ${host.address}:80\n"
  tags    = ["web"]
  grace   = 5m
}`

const shareDoc = `Offers plain data to every node, which reads it with ` + "`cluster.shared`" + `.

It crosses the cluster as JSON, and a secret is refused. It is withdrawn when it leaves the program:
` + "`on_remove` is `\"undo\"`" + ` unless it is set.`

const shareExample = `share "web" { value = {address = host.address, weight = 10} }`
