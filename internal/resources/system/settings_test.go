package system

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"tend/internal/conformance"
	"tend/resource"
)

func TestCron(t *testing.T) {
	if !isolate(t) {
		return
	}
	const file = "/etc/cron.d/tend-job"
	observe := func(h *host) func() string {
		return func() string { return h.sh("stat -c %a "+file+" 2>/dev/null || true") + h.read(file) }
	}
	conform(t, "cron", func(h *host) conformance.Subject {
		return conformance.Subject{
			Name: "job", Observe: observe(h),
			Fields: fields{"schedule": "*/5  1-3,7 * jan-mar Mon", "run": "date +%F\n", "env": fields{"MAILTO": "", "A": "b c"}},
			Want:   "644\n# Managed by tend: cron \"job\"\nA=b c\nMAILTO=\"\"\n*/5 1-3,7 * jan-mar Mon root date +\\%F\n",
			Drifts: []conformance.Drift{h.drift("rm " + file), h.drift("echo x >>" + file), h.drift("chmod 666 " + file)},
		}
	}, func(h *host) conformance.Subject {
		return conformance.Subject{
			Name: "job", Observe: observe(h), Fields: fields{"schedule": "@daily", "run": conformance.Secret("swordfish")},
			Want: "600\n# Managed by tend: cron \"job\"\n@daily root swordfish\n", Drifts: []conformance.Drift{h.drift("chmod 644 " + file)},
		}
	}, func(h *host) conformance.Subject {
		h.sh("echo x >" + file)
		return conformance.Subject{
			Name: "job", Observe: observe(h), Fields: fields{"state": "absent"}, Want: "(none)", Drifts: []conformance.Drift{h.drift("touch " + file)},
		}
	})

	h := newHost(t)
	for _, name := range []string{"a.b", "a b", "a-b", "../a\nb"} {
		declare(t, "cron", name, fields{"schedule": "@daily", "run": "true"}).MustConverge()
	}
	expect(t, h.sh("ls /etc/cron.d | grep -cE '^[a-z0-9-]+$'; cat /etc/cron.d/* | wc -l"), "4\n8\n")
	job := declare(t, "cron", "job", fields{"schedule": "@daily", "run": "true"}).MustConverge()
	expect(t, conformance.Summary(job)+"\n"+job[0].Text.After, "file: absent -> "+file+"\n@daily root true\n")
	_, err := declare(t, "cron", "x", fields{"schedule": "@daily", "run": "true", "user": "ghost"}).Plan()
	if !errors.Is(err, resource.ErrMissing) {
		t.Errorf("an unknown user should be missing, but gave %v", err)
	}
}

func TestHostname(t *testing.T) {
	if !isolate(t) {
		return
	}
	conform(t, "hostname", func(h *host) conformance.Subject {
		rename := func() {
			if err := syscall.Sethostname([]byte("old")); err != nil {
				h.Fatal(err)
			}
		}
		rename()
		h.sh("printf '# why\\nstale\\n' >/etc/hostname")
		return conformance.Subject{
			Name: "web1", Want: "web1\n# why\nweb1\n",
			Observe: func() string { return h.read("/proc/sys/kernel/hostname") + h.read("/etc/hostname") },
			Drifts:  []conformance.Drift{{Name: "renamed", Do: rename}, h.drift("sed -i s/web1/x/ /etc/hostname")},
		}
	})
	h := newHost(t)
	declare(t, "hostname", "web1", nil).MustConverge()
	expectChanges(t, declare(t, "hostname", "web2", fields{"state": "absent"}), "")
	expectChanges(t, declare(t, "hostname", "web1", fields{"state": "absent"}), "/etc/hostname: web1 -> ")
	expect(t, h.read("/proc/sys/kernel/hostname"), "web1\n")
}

const (
	rmem     = "/proc/sys/net/ipv4/tcp_rmem"
	rmemFile = "/etc/sysctl.d/99-tend-net.ipv4.tcp_rmem.conf"
)

func isolateSysctls(t *testing.T) bool {
	if !isolate(t) {
		return false
	}
	if err := os.WriteFile(rmem, []byte("4096 5000 6000"), 0); err != nil {
		t.Skipf("needs to write the sysctls of its own network: %v", err)
	}
	return true
}

func TestSysctl(t *testing.T) {
	if !isolateSysctls(t) {
		return
	}
	conform(t, "sysctl", func(h *host) conformance.Subject {
		silent := h.drift("echo 4096 5000 6000 >" + rmem)
		silent.Silent = true
		silent.Do()
		return conformance.Subject{
			Name: "net.ipv4.tcp_rmem", Fields: fields{"value": "4096  0x2000 16384"},
			Observe: func() string { return h.read(rmem) + h.read(rmemFile) },
			Want:    "4096\t8192\t16384\n# Managed by tend\nnet.ipv4.tcp_rmem = 4096  0x2000 16384\n",
			Drifts:  []conformance.Drift{silent, h.drift("rm " + rmemFile)},
		}
	})

	h := newHost(t)
	before := h.read(rmem)
	expectFailure(t, declare(t, "sysctl", "net.ipv4.tcp_rmem", fields{"value": "8192 many"}), "net.ipv4.tcp_rmem")
	expectFailure(t, declare(t, "sysctl", "net.ipv4.tcp_rmem", fields{"value": 4100}), "back as 4100 5000 6000")
	expectFailure(t, declare(t, "sysctl", "net.ipv4.ip_default_ttl", fields{"value": 999}), "invalid argument")
	expectFailure(t, declare(t, "sysctl", "net.ipv4.no_such", fields{"value": 1}), "the kernel has no net.ipv4.no_such")
	expect(t, h.read(rmem)+h.sh("ls /etc/sysctl.d"), before)

	r := declare(t, "sysctl", "net.ipv4.tcp_rmem", fields{"value": "4096 5000 7000", "persist": false})
	expectChanges(t, r, "value: 4096 5000 6000 -> 4096 5000 7000")
	h.sh("touch " + rmemFile)
	r.Redeclare(fields{"state": "absent"})
	expectChanges(t, r, "file: "+rmemFile+" -> absent")
	r.Redeclare(fields{"value": "4096 5000 7000"})
	expectChanges(t, r, "file: absent -> "+rmemFile)
}

func TestSysctlOfAnInterfaceWithDots(t *testing.T) {
	if !isolateSysctls(t) {
		return
	}
	h := newHost(t)
	if err := netlink.LinkSetName(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}, "eth0.100"); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"net.ipv4.conf.eth0.100.rp_filter", "net.ipv4.conf.eth0/100.rp_filter", "net/ipv4/conf/eth0.100/rp_filter"} {
		const live = "/proc/sys/net/ipv4/conf/eth0.100/rp_filter"
		h.sh("echo 0 >" + live)
		declare(t, "sysctl", key, fields{"value": 2}).MustConverge()
		expect(t, h.sh("cat "+live+" /etc/sysctl.d/*"), "2\n# Managed by tend\nnet.ipv4.conf.eth0/100.rp_filter = 2\n")
	}
}

func TestBadInput(t *testing.T) {
	job := func(schedule string) fields { return fields{"schedule": schedule, "run": "true"} }
	with := func(name string, v any) fields {
		f := job("@daily")
		f[name] = v
		return f
	}
	for _, c := range []struct {
		kind, name string
		fields     fields
		words      string
	}{
		{"cron", "x", fields{"run": "true"}, "schedule: is required"},
		{"cron", "x", job("* * * *"), "five fields"},
		{"cron", "x", job("* * * * * root"), "five fields"},
		{"cron", "x", job("60 * * * *"), "the minute must be"},
		{"cron", "x", job("* * 0 * *"), "the day of the month must be"},
		{"cron", "x", job("* 5-1 * * *"), "backwards"},
		{"cron", "x", job("*/0 * * * *"), "step"},
		{"cron", "x", job("5/2 * * * *"), "step"},
		{"cron", "x", job("1,,2 * * * *"), "the minute"},
		{"cron", "x", job("@often"), "@hourly"},
		{"cron", "x", with("run", "a\n* * * * * root b"), "one line"},
		{"cron", "x", with("run", []string{"echo", "a\nb"}), "one line"},
		{"cron", "x", with("user", "root b"), "user:"},
		{"cron", "x", with("user", ""), "user:"},
		{"cron", "x", with("env", fields{"A": "b\nc"}), "one line"},
		{"cron", "x", with("env", fields{"A B": "c"}), "not the name"},
		{"cron", "x", with("env", fields{"A": "b "}), "misread"},
		{"hostname", "-a", nil, "inner dashes"},
		{"hostname", "a\nb", nil, "inner dashes"},
		{"sysctl", "net/../../etc/passwd", fields{"value": 1}, "kernel parameter"},
		{"sysctl", "net.//.x", fields{"value": 1}, "kernel parameter"},
		{"sysctl", "-net.a", fields{"value": 1}, "kernel parameter"},
		{"sysctl", "net.a", fields{"value": "1\nnet.b = 1"}, "line end"},
		{"sysctl", "net.a", nil, "value: is required"},
		{"mount", "/", fields{"state": "absent"}, "never unmounted"},
		{"mount", "/m", nil, "device: is required"},
		{"mount", "/m", fields{"device": "--all"}, "dash"},
		{"mount", "/m", fields{"device": "a", "options": "bind"}, "absolute path"},
		{"mount", "/m", fields{"device": "a", "options": "ro, noexec"}, "no space"},
		{"mount", "/m", fields{"device": "a", "options": "ro\n/a /b"}, "line end"},
		{"mount", "/m", fields{"device": "a", "options": "remount"}, "actions"},
		{"mount", "/m", fields{"device": "a", "fstype": "swap"}, "swap"},
	} {
		expectError(t, conformance.Faults(t, conformance.Find(t, Kinds(), c.kind), c.name, c.fields), c.words)
	}
}
