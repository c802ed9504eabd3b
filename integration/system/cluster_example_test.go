//go:build system

package system

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"tend/internal/testkit/testhost"
)

// plugIn gives a host an eth0, whose other end is a port of the bridge br0 on another host.
func plugIn(t testing.TB, h, hub *testhost.Host, number int) (address string) {
	t.Helper()
	port := fmt.Sprint("port", number)
	// The hub's /proc does not show the other host.
	network, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", h.PID()))
	if err != nil {
		t.Fatal(err)
	}
	defer network.Close()
	veth := exec.Command("nsenter", "--target", strconv.Itoa(hub.PID()), "--net", "--mount", "--pid", "--root",
		"ip", "link", "add", port, "up", "master", "br0", "type", "veth", "peer", "name", "eth0", "netns", "/proc/self/fd/3")
	veth.ExtraFiles = []*os.File{network}
	if output, err := veth.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	address = fmt.Sprint("192.0.2.", number)
	h.Run("ip address add " + address + "/24 dev eth0 && ip link set eth0 up")
	return address
}

func TestClusterExample(t *testing.T) {
	const (
		program = "/etc/tend/site"
		floats  = "ip address show eth0 | grep -q 192.0.2.10/"
	)
	client := testhost.BootBare(t)
	client.Run("ip link add br0 up type bridge && ip address add 192.0.2.1/24 dev br0")
	awaitServedBy := func(names string) {
		t.Helper()
		client.Eventually(`test "$(for i in 1 2 3 4; do curl -sS -m 1 http://192.0.2.10/ 2>&1; done | sed 's/Served by //' | sort -u | xargs)" = '` + names + `'`)
	}

	hosts, daemons := map[string]*testhost.Host{}, map[string]*testhost.Daemon{}
	for i, name := range []string{"lb1", "lb2", "web1", "web2"} {
		h, role := testhost.Boot(t), "role=balancer"
		if strings.HasPrefix(name, "web") {
			role = "role=web"
		}
		h.CopyDir("../../examples/cluster", program)
		flags := []string{"--cluster-init", "--label", role}
		if i > 0 {
			flags = []string{"--join", strings.TrimSpace(hosts["lb1"].Run("tend cluster token --label " + role + " 2>/dev/null"))}
		}
		flags = append(flags, "--name", name, "--listen", plugIn(t, h, client, 11+i)+":7400")
		hosts[name], daemons[name] = h, h.StartDaemonOn(program, flags...)
		daemons[name].Await(converged)
	}
	awaitServedBy("web1 web2")
	hosts["lb1"].Run(floats)
	hosts["lb2"].Run("! " + floats)

	hosts["web1"].Run("touch /etc/drain")
	awaitServedBy("web2")

	hosts["lb2"].Run("echo nonsense >/etc/haproxy/haproxy.cfg")
	hosts["lb2"].Eventually("grep -q '^server web2 ' /etc/haproxy/haproxy.cfg")

	hosts["lb2"].Eventually(`test "$(tend cluster members --json | grep -o '"voter"' | wc -l)" = 3`)
	daemons["lb1"].Kill()
	hosts["lb2"].Eventually(floats)
	hosts["lb1"].Run("! " + floats + " && systemctl stop haproxy")
	hosts["web1"].Run("rm /etc/drain")
	awaitServedBy("web1 web2")
}
