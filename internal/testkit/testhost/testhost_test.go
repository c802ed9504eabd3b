//go:build system

package testhost

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestHostServesNginxFromItsOwnRepository(t *testing.T) {
	h := BootBare(t)
	h.Run("! dpkg -s nginx && DEBIAN_FRONTEND=noninteractive apt-get install --yes nginx && apt-get update")
	h.Eventually("curl --fail --silent http://localhost/")
	h.Run("apt-get remove --yes nginx && ! systemctl is-active nginx")
}

func TestHostIsConfined(t *testing.T) {
	h := BootBare(t)
	if links := strings.TrimSpace(h.Run("ip -brief link show up | cut -d' ' -f1")); links != "lo" {
		t.Errorf("the links are %q", links)
	}
	h.Run("findmnt --noheadings --output OPTIONS /proc/sys | grep ^ro, && sysctl --write net.ipv4.ip_forward=1")
	h.WriteFile("/etc/only/here", "text")
	BootBare(t).Run("test ! -e /etc/only")
}

func TestHostLeavesNothingBehind(t *testing.T) {
	var h *Host
	t.Run("boot", func(t *testing.T) {
		h = BootBare(t)
		h.Run("sleep 1000 >/dev/null 2>&1 &")
	})
	for _, path := range []string{h.cgroup, "/proc/" + strconv.Itoa(h.pid) + "/root/etc"} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s should be gone, but: %v", path, err)
		}
	}
}

func TestInsideRunsOnAHost(t *testing.T) {
	if !Inside(t) {
		return
	}
	if name, err := os.Hostname(); name != "testhost" {
		t.Errorf("the hostname is %q, %v", name, err)
	}
}
