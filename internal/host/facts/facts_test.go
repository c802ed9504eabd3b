package facts

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tend/internal/testkit/testns"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOSRelease(t *testing.T) {
	got := parseOSRelease("# c\nID=rocky\r\nID_LIKE='rhel fedora'\nVERSION_ID=\"9.4\"\nPRETTY_NAME=\"Rocky \\\"9\\\"\"\n").String()
	if want := `{codename = "", family = "redhat", id = "rocky", major = 9, name = "Rocky \"9\"", version = "9.4"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestQualify(t *testing.T) {
	const hosts = "127.0.0.1 localhost\n# 10.0.0.1 web.old\n10.0.0.2 web2.example\n127.0.1.1 web web.example.com # me\n"
	for hostname, want := range map[string]string{"web": "web.example.com", "db": "db", "web.lan": "web.lan", "10": "10"} {
		if got := qualify(hostname, hosts); got != want {
			t.Errorf("%s: got %s, want %s", hostname, got, want)
		}
	}
}

func customFacts(t *testing.T, files map[string]string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		mode := os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), mode))
	}
	must(t, unix.Mkfifo(filepath.Join(dir, "pipe.txt"), 0o600))
	inventory, err := Inventory(t.Context(), "n", nil, []string{dir, filepath.Join(dir, "missing")})
	custom, _ := inventory.Field("facts")
	return custom.String(), err
}

func TestCustomFacts(t *testing.T) {
	got, err := customFacts(t, map[string]string{
		"a.txt": "\uFEFF# c\r\nrack = a=1\r\nempty=\r\nrole=old\r\n", "b.json": `{"role": "web"}`, "c.yaml": "ports: [80]", "d.yaml": "",
		"e": "#!/bin/sh\necho 'e=b: c'", "f": "#!/bin/sh\necho '{\"f\": 1}'", "g": "#!/bin/sh\necho 'g: x=y'",
		"README": "words", ".h.txt": "h=1", "e~": "#!/bin/sh\nexit 1",
	})
	if want := `{"e": "b: c", "f": 1, "g": "x=y", "ports": [80], "rack": "a=1", "role": "web"}`; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	for want, files := range map[string]map[string]string{
		"a.txt:2":      {"a.txt": "a=1\nnonsense"},
		"holds a list": {"a.yaml": "[1]"},
		"no disk":      {"a": "#!/bin/sh\necho no disk >&2; exit 3"},
	} {
		if _, err := customFacts(t, files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestScriptTimeout(t *testing.T) {
	path := filepath.Join(t.TempDir(), "slow")
	// The child keeps the pipes open, and what was printed so far must not pass for the facts.
	must(t, os.WriteFile(path, []byte("#!/bin/sh\necho a=1\nsleep 600 &\nwait\n"), 0o755))
	info, err := os.Stat(path)
	must(t, err)
	got, err := runScript(t.Context(), path, info, 100*time.Millisecond)
	if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "ran for more than 100ms") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOwnAddressIsNeverFloating(t *testing.T) {
	if !testns.Enter(t, unix.CLONE_NEWNET) {
		return
	}
	for _, name := range []string{"inner", "outer"} {
		if err := netlink.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: name, Flags: net.FlagUp, TxQLen: -1}}); err != nil {
			t.Skipf("cannot make a bridge: %v", err)
		}
	}
	add := func(name, cidr string, lifetime int) {
		link, err := netlink.LinkByName(name)
		must(t, err)
		address, err := netlink.ParseAddr(cidr)
		must(t, err)
		address.ValidLft, address.PreferedLft = lifetime, lifetime
		must(t, netlink.AddrAdd(link, address))
	}
	read := ownAddress(4)
	expect := func(want string) {
		t.Helper()
		if got, err := read(); err != nil || got.Str() != want {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	}
	add("outer", "203.0.113.9/24", 20)
	if got, err := read(); !errors.Is(err, ErrNone) {
		t.Fatalf("with only a floating address: %s, %v", got, err)
	}
	add("inner", "198.51.100.2/24", 0)
	expect("198.51.100.2")
	add("outer", "192.0.2.200/32", 0)
	add("outer", "192.0.2.5/24", 3600)
	add("outer", "192.0.2.4/24", 0)
	must(t, netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP("192.0.2.1")}))
	expect("192.0.2.5")

	outer, err := netlink.LinkByName("outer")
	must(t, err)
	lease := &netlink.Addr{IPNet: &net.IPNet{IP: net.IP{192, 0, 2, 5}, Mask: net.CIDRMask(24, 32)}, ValidLft: 600}
	must(t, netlink.AddrReplace(outer, lease))
	expect("192.0.2.5") // though it is no longer preferred

	_, everywhere, _ := net.ParseCIDR("0.0.0.0/0")
	via6 := &netlink.Via{AddrFamily: netlink.FAMILY_V6, Addr: net.ParseIP("fe80::1")}
	must(t, netlink.RouteReplace(&netlink.Route{Dst: everywhere, LinkIndex: outer.Attrs().Index, Via: via6}))
	all, err := fromNetwork(network.routeList)()
	if want := `{interface = "outer", metric = 0, to = "default", version = 4, via = "fe80::1"}`; err != nil || all.Items()[0].String() != want {
		t.Errorf("routes: %s, %v", all, err)
	}
}
