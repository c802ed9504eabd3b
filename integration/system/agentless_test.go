//go:build system

package system

import (
	"encoding/json"
	"strings"
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

// sshHost is a host that reaches its own sshd. Each alias of ssh's config is a user: root, admin who may sudo,
// asker whose sudo wants a password, and plain. The operator's tend is /src/tend, and none is installed.
type sshHost struct {
	*testhost.Host
	t *testing.T
}

func bootWithSSH(t *testing.T) sshHost {
	t.Parallel()
	h := sshHost{testhost.Boot(t), t}
	h.WriteFile("/root/.ssh/config", `
Host root admin asker plain
  HostName 127.0.0.1
Host admin
  User admin
Host asker
  User asker
Host plain jumped
  User plain
Host jumped
  HostName 127.0.0.1
  ProxyJump root
Host down
  HostName 127.0.0.1
  Port 1
Host stranger
  HostName 127.0.0.1
  HostKeyAlias stranger
Host mute
  ProxyCommand sleep 600
`)
	h.Run(`set -e
mkdir /src; mv /usr/local/bin/tend /src/tend
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys
echo "127.0.0.1 $(cat /etc/ssh/ssh_host_ed25519_key.pub)" > /root/.ssh/known_hosts
for user in admin asker plain; do
  useradd --create-home --shell /bin/bash $user
  install -D -o $user /root/.ssh/authorized_keys /home/$user/.ssh/authorized_keys
done
echo 'asker:open $esame' | chpasswd
printf 'admin ALL=(ALL) NOPASSWD: ALL\nasker ALL=(ALL) ALL\n' > /etc/sudoers.d/test
printf 'printf "welcome \033[2J{"; echo noise >&2\n' > /home/admin/.bashrc
echo 'Authorised use only' > /etc/banner
printf 'Banner /etc/banner\nKexAlgorithms curve25519-sha256\n' > /etc/ssh/sshd_config.d/test.conf
systemctl restart ssh`)
	return h
}

type hostResult struct {
	Host, Outcome, Error string
	HalfDone             bool `json:"half_done"`
	Copied               bool `json:"copied_binary"`
	Report               report.Report
	Install              struct{ Changes, Notes []string }
}

// tend runs the operator's tend, and gives the result of each host.
func (h sshHost) tend(wantCode int, args string) map[string]hostResult {
	h.t.Helper()
	log, code := h.Try("cd /src && ./tend " + args + " --json > /src/result")
	if code != wantCode {
		h.t.Fatalf("tend %s gave %d, want %d:\n%s%s", args, code, wantCode, log, h.Run("cat /src/result"))
	}
	return h.results()
}

func (h sshHost) results() map[string]hostResult {
	h.t.Helper()
	var document struct{ Hosts []hostResult }
	if text := h.Run("cat /src/result"); json.Unmarshal([]byte(text), &document) != nil {
		h.t.Fatalf("not JSON: %s", text)
	}
	results := map[string]hostResult{}
	for _, result := range document.Hosts {
		results[result.Host] = result
	}
	return results
}

func (h sshHost) expect(result hostResult, outcome string, words ...string) {
	h.t.Helper()
	for _, word := range append(words, "") {
		if result.Outcome != outcome || !strings.Contains(result.Error, word) {
			h.t.Fatalf("want %s, with %q, but got %+v", outcome, word, result)
		}
	}
}

func TestApplyOverSSH(t *testing.T) {
	h := bootWithSSH(t)
	h.WriteFile("/src/site/files/motd", "managed\n")
	h.WriteFile("/src/site/main.tend", `
file "/etc/motd" { source = "files/motd" }
file "/etc/said" { content = vars["text"] + host.labels["role"], on_remove = "undo" }`)
	const hard = "a 'b' \"c\" $(touch /run/injected) `d`,=\n--e\\"
	h.WriteFile("/src/text", hard)
	const flags = ` --var "text=$(cat /src/text)" --label role=web --detailed-exitcode`

	// The operator's own config file is not the hosts'.
	h.WriteFile("/src/own.toml", `jobs = 0`)
	h.WriteFile("/src/hosts", "# the fleet\nadmin\ndown # retired\n")
	text, code := h.Try("cd /src && TEND_CONFIG=/src/own.toml ./tend plan site --ssh root,stranger --ssh-hosts hosts --sudo --parallel 1" + flags)
	for _, want := range []string{"root, admin: drifted\n", "+managed", "down: unreachable", "Connection refused", "Host key verification failed", "4 hosts: 2 drifted, 2 unreachable"} {
		if code != 1 || !strings.Contains(text, want) || strings.Contains(text, "welcome") || strings.Contains(text, "Authorised") {
			t.Fatalf("the plan should fail and say %q, but gave %d:\n%s", want, code, text)
		}
	}
	h.Run("! test -e /etc/said && ! grep stranger /root/.ssh/known_hosts")

	results := h.tend(1, "apply site --ssh admin --ssh down --sudo"+flags)
	h.expect(results["down"], "unreachable")
	h.expect(results["admin"], "changed")
	if results["admin"].Copied || h.Run("cat /etc/said") != hard+"web" {
		t.Errorf("got %+v, and the text %q", results["admin"], h.Run("cat /etc/said"))
	}
	h.Run(`! test -e /run/injected && [ "$(stat -c %U:%a /var/lib/tend-ssh /etc/motd | xargs)" = "root:700 root:644" ]`)

	// A damaged copy of the binary or the program is replaced, and old binaries go.
	h.Run("cd /var/lib/tend-ssh && truncate -s 1000 tend-* && echo bad > program/files/motd && for n in 1 2 3 4; do touch -d @$n tend-old$n; done")
	if again := h.tend(0, "apply site --ssh root"+flags)["root"]; !again.Copied || again.Outcome != "kept" {
		t.Errorf("got %+v", again)
	}
	h.Run(`cd /var/lib/tend-ssh && [ "$(echo tend-old*)" = "tend-old3 tend-old4" ]`)

	h.WriteFile("/src/other/main.tend", `file "/etc/other" {}`)
	expectOutcome(t, h.tend(1, "apply other --ssh root")["root"].Report, "file", "/etc/said", report.Held, "/src/site")

	h.WriteFile("/src/site/main.tend", `file "/etc/motd" { source = "files/motd" }`)
	expectOutcome(t, h.tend(0, "apply site --ssh root")["root"].Report, "file", "/etc/said", report.Undone)

	h.WriteFile("/src/none.policy.tend", `for f in policy.resources("file") { assert false, "no files" }`)
	h.expect(h.tend(3, "plan site --ssh root --policy soft-mandatory=none.policy.tend")["root"], "failed")

	h.Run("/src/tend secret keygen --state-dir /src/keys > /src/site/.age-recipients && echo hunter2 | /src/tend secret encrypt /src/site/db.age")
	h.WriteFile("/src/site/main.tend", `file "/etc/db" { content = secret.decrypt("db.age") }`)
	h.expect(h.tend(1, "apply site --ssh root")["root"], "failed")
	h.expect(h.tend(0, "apply site --ssh root --send-identity keys/identity.age")["root"], "changed")
	h.Run("grep hunter2 /etc/db && ! grep hunter2 /src/result && ! grep -rI AGE-SECRET-KEY /var/lib/tend /var/lib/tend-ssh")

	h.CopyDir("../../examples/plugins", "/src/plugged")
	h.expect(h.tend(0, "apply plugged --ssh plain --var root=/home/plain/plugged")["plain"], "changed")
	h.expect(h.tend(0, "apply plugged --ssh plain --var root=/home/plain/plugged")["plain"], "kept")

	h.WriteFile("/src/site/main.tend", `file "/etc/db" { contnet = "" }`)
	h.expect(h.tend(1, "apply site --ssh root")["root"], "failed", "main.tend:1:18", "content")
}

func TestWhatKeepsAHostFromBeingReached(t *testing.T) {
	h := bootWithSSH(t)
	h.WriteFile("/src/site/main.tend", `exec "who" { run = "id -un > /tmp/who" }`)
	results := h.tend(1, "apply site --ssh asker,plain --sudo")
	h.expect(results["asker"], "failed", "--ask-sudo-password")
	h.expect(results["plain"], "failed", "sudo")
	h.WriteFile("/src/wrong", "guess\n")
	h.expect(h.tend(1, "apply site --ssh asker --sudo-password-file wrong")["asker"], "failed", "did not accept")

	// The password goes only to a sudo that asks for it.
	h.WriteFile("/src/site/main.tend", `file "/etc/rooted" { content = "" }`)
	h.WriteFile("/src/password", "open $esame\n")
	results = h.tend(0, "apply site --ssh asker,admin --sudo-password-file password --parallel 1")
	h.expect(results["asker"], "changed")
	h.expect(results["admin"], "kept")
	if !results["asker"].Copied || results["admin"].Copied {
		t.Errorf("the binary should be copied once: %+v", results)
	}

	h.WriteFile("/src/site/main.tend", `file "/home/plain/mine" { content = "" }`)
	h.expect(h.tend(0, "apply site --ssh jumped")["jumped"], "changed")
	h.Run(`[ "$(stat -c %U:%a /home/plain/.local/state/tend-ssh)" = plain:700 ] && [ $(stat -c %U /home/plain/mine) = plain ]`)

	h.expect(h.tend(1, "plan site --ssh mute --ssh-connect-timeout 200ms")["mute"], "unreachable", "no login within")
	h.Eventually("! pgrep -x sleep")

	h.Run(`cd /srv && mkdir noexec small open theirs && mount -t tmpfs -o noexec none noexec && mount -t tmpfs -o size=1m none small &&
chmod 777 open && chown plain theirs && mkdir -p planted/tend-ssh-0 && chown plain planted/tend-ssh-0`)
	h.Run(`mkdir /srv/shared && python3 -c 'import os, pwd, struct
entries = (1, 7, -1), (2, 7, pwd.getpwnam("plain").pw_uid), (4, 5, -1), (16, 7, -1), (32, 5, -1)
os.setxattr("/srv/shared", "system.posix_acl_access", struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *e) for e in entries))' &&
runuser -u plain touch /srv/shared/proof`)
	for dir, words := range map[string]string{
		"noexec": "mounted noexec", "small": "No space left", "open": "anyone can write", "theirs": "another user", "planted": "not a private folder",
		"shared": "an ACL",
	} {
		h.expect(h.tend(1, "plan site --ssh root --ssh-dir /srv/"+dir)["root"], "failed", words)
	}
	h.Run(`[ -z "$(ls /srv/small/tend-ssh-0)" ]`)

	h.WriteFile("/usr/local/bin/uname", "#!/bin/sh\necho Linux riscv64\n")
	h.Run("chmod 755 /usr/local/bin/uname")
	h.expect(h.tend(1, "plan site --ssh root")["root"], "failed", "riscv64", "--ssh-binary")
}

func TestAStoppedApplyOverSSHLeavesNothingAtWork(t *testing.T) {
	h := bootWithSSH(t)
	h.WriteFile("/src/site/main.tend", `exec "slow" { run = "exec sleep 600", creates = "/run/never" }`)
	for stop, words := range map[string]string{
		"systemctl kill --kill-whom main --signal INT operator":        "interrupted",
		"kill -KILL $(pgrep -P $(systemctl show -P MainPID operator))": "without an answer",
	} {
		h.Run("systemd-run --unit operator --collect -p StandardOutput=truncate:/src/result -p StandardError=journal /src/tend apply /src/site --ssh admin,down --sudo --parallel 1 --json")
		h.Eventually("pgrep -x sleep")
		h.Run(stop)
		h.Eventually("! systemctl is-active operator && ! pgrep -x sleep && ! pgrep '^tend-'")
		results := h.results()
		h.expect(results["admin"], "failed", words)
		if !results["admin"].HalfDone || results["down"].HalfDone || (results["down"].Outcome == "skipped") != (words == "interrupted") {
			t.Errorf("after %s: %+v", stop, results)
		}
	}
}

func TestInstallAndJoinOverSSH(t *testing.T) {
	h := bootWithSSH(t)
	h.WriteFile("/src/own.tend", "# The voter manages nothing.\n")
	h.Run("systemd-run --unit voter /src/tend run /src/own.tend --config /dev/null --state-dir /src/state --name voter --cluster-init --listen 127.0.0.1:7400")
	const voter = "/src/tend --config /dev/null --state-dir /src/state "
	h.Run(voter + "status --wait 1m && " + voter + "cluster token > /src/token && echo nonsense > /src/bad")
	h.WriteFile("/etc/tend/config.toml", "# Ours.\nresync = \"1h\"\n\n[label]\nzone = \"a\"\n")

	const setup = "setup daemon --ssh admin --sudo --detailed-exitcode --label role=web "
	h.expect(h.tend(1, "setup daemon --ssh plain")["plain"], "failed", "--sudo")
	h.expect(h.tend(1, setup+"--label zone=b")["admin"], "failed", "label.zone", "--overwrite")
	h.expect(h.tend(1, setup+"--set resnyc=1m")["admin"], "failed", "resync")
	h.Run("! test -e /usr/local/bin/tend")
	h.expect(h.tend(1, setup+"--join-file bad")["admin"], "failed", "token")

	h.expect(h.tend(2, setup+"--join-file token")["admin"], "changed")
	h.Run(voter + `cluster members | grep 'testhost.*role=web.*zone=a' && systemctl is-enabled tend && grep Ours /etc/tend/config.toml &&
[ $(stat -c %a /etc/tend/join-token) = 600 ] && ! journalctl | grep -Ff /src/token`)
	pid := h.Run(daemonPID)
	h.Run(voter + "cluster token > /src/token")
	h.expect(h.tend(0, setup+"--join-file token")["admin"], "kept")

	h.WriteFile("/src/site/main.tend", `file "/etc/role" { content = host.labels["role"] }`)
	h.expect(h.tend(0, "plan site --ssh root")["root"], "drifted")
	h.expect(h.tend(1, "apply site --ssh root")["root"], "failed", "own daemon")
	h.WriteFile("/src/broken.tend", "file {")
	h.expect(h.tend(1, setup+"broken.tend")["admin"], "failed", "main.tend:1")
	if h.Run(daemonPID) != pid {
		t.Error("the daemon was restarted for nothing")
	}

	h.Run("cp /src/tend /src/newer && echo >> /src/newer")
	h.expect(h.tend(2, setup+"site --ssh-binary newer")["admin"], "changed")
	h.Run("grep web /etc/role && cmp /src/newer /proc/$(" + daemonPID + ")/exe && test -e /var/lib/tend/converged")

	// What brings the daemon down is taken back.
	h.WriteFile("/src/other.tend", "# Nothing.\n")
	h.expect(h.tend(1, setup+"other.tend --listen 127.0.0.1:0")["admin"], "failed", "does not stay up", "--listen")
	h.Run("tend status | grep '1 resource' && ! grep listen /etc/tend/config.toml && cmp /src/newer /proc/$(" + daemonPID + ")/exe")

	// A package that comes later takes over, and its binary is left alone.
	h.Run("cp /src/tend /usr/bin/tend && /src/tend setup unit > /lib/systemd/system/tend.service")
	if notes := h.tend(2, setup+"site --ssh-binary newer")["admin"].Install.Notes; len(notes) != 1 || !strings.Contains(notes[0], "packaged") {
		t.Errorf("got the notes %q", notes)
	}
	h.Run("cmp /src/tend /proc/$(" + daemonPID + ")/exe && test -e /etc/systemd/system/multi-user.target.wants/tend.service")
}
