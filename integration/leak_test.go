package integration

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tend/internal/api/control"
	"tend/internal/host/awsconfig/awstest"
	"tend/internal/model/report"
)

// marker is in every secret that the test chooses.
const marker = "PLANTED"

// planting is a node with testdata/planted.tend, and all that it has said.
type planting struct {
	node
	receivers
	// secrets are the texts that must not be in any of said.
	secrets []string
	said    map[string]string
}

func newPlanting(t *testing.T) *planting {
	n := newNode(t)
	p := &planting{node: n, receivers: newReceivers(n), said: map[string]string{}}
	p.secrets = []string{
		marker, hex.EncodeToString([]byte(marker)), base64.StdEncoding.EncodeToString([]byte(marker[:6])),
		base64.StdEncoding.EncodeToString([]byte(marker[1:])), base64.StdEncoding.EncodeToString([]byte(marker[2:] + "-")),
		p.hec.Token, awstest.SecretKey, awstest.SessionToken,
	}
	program, err := os.ReadFile("testdata/planted.tend")
	p.check(err)
	p.write("program/main.tend", string(program))
	for _, name := range []string{"lines", "blocks", "settings.ini", "was-line"} {
		p.write("out/"+name, "# the start\n")
	}
	p.write("given/.age-recipients", string(p.tend("secret", "keygen")))
	p.plant("1")
	return p
}

func (p *planting) plant(round string) {
	p.write("given/plain", marker+"-file-"+round)
	seal := p.command("secret", "encrypt", "given/sealed.age", "--force")
	seal.Stdin = strings.NewReader(marker + "-sealed-" + round)
	p.check(seal.Run())
	p.aws.With(func(a *awstest.Account) {
		a.Parameters["/planted"] = marker + "-ssm-" + round
		a.Secrets[[2]string{"planted", "AWSCURRENT"}] = fmt.Sprintf(`{"password": "%s-manager-%s"}`, marker, round)
	})
	p.write("out/round", round)
}

func (p *planting) env() []string { return []string{"GIVEN_SECRET=" + marker + "-env"} }

// ask keeps what a command says, as text and as JSON. It may fail, but must get as far as saying want.
func (p *planting) ask(want string, args ...string) {
	p.Helper()
	for _, form := range []string{"--json=false", "--json"} {
		command := p.command(append(args, form, "--config", "config.toml")...)
		command.Env = append(command.Env, p.env()...)
		output, _ := command.CombinedOutput()
		if p.said[fmt.Sprint("tend ", args, form)] += string(output); !strings.Contains(string(output), want) {
			p.Errorf("tend %s %s does not say %s:\n%s", args, form, want, output)
		}
	}
}

func (p *planting) get(path string) {
	p.Helper()
	client := http.Client{Transport: control.Client{StateDir: p.path("state")}.Transport()}
	defer client.CloseIdleConnections()
	response, err := client.Get(control.URL + path)
	p.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if p.check(err); response.StatusCode != http.StatusOK {
		p.Errorf("%s gives %s: %s", path, response.Status, body)
	}
	p.said["GET "+path] += string(body)
}

// awaitRound waits until each secret is in its file, and learns those that tend has generated.
func (p *planting) awaitRound(round string) {
	p.Helper()
	for _, name := range []string{"file", "decrypt", "env", "mark", "ssm", "manager", "output", "echoed", "lines", "blocks", "settings.ini"} {
		p.check(waitFor(func() error {
			content, err := os.ReadFile(p.path("out/" + name))
			if _, rest, _ := strings.Cut(string(content), marker); err == nil && !strings.Contains(rest, "-"+round) {
				return fmt.Errorf("%s holds %q", name, content)
			}
			return err
		}))
	}
	for name, line := range map[string]int{"password": 1, "key": 5} {
		content, err := os.ReadFile(p.path("out/" + name))
		p.check(err)
		p.secrets = append(p.secrets, strings.TrimPrefix(strings.Split(string(content), "\n")[line], "password "))
	}
}

// inquire asks the daemon all that it can be asked.
func (p *planting) inquire(d *daemonProcess) {
	p.Helper()
	var resources []report.Resource
	awaitStatus(p.node, "every outcome", func(s report.Report) bool {
		resources = s.Resources
		return s.Summary.Pending == 0 && s.Summary.Failed >= 12 && len(s.Holds) >= 3
	})
	p.ask("fails with ssm", "status")
	p.ask("web1", "status", "--fleet")
	p.ask("fails with ssm", "history", "--limit", "10000")
	p.ask("planted", "why", "file", p.path("out/ssm"))
	for _, r := range resources {
		p.get("/v1/nodes/-/why?" + url.Values{"kind": {r.Kind}, "name": {r.Name}}.Encode())
	}
	for _, path := range []string{"nodes/-/status", "nodes/-/graph", "nodes/-/history?limit=10000", "fleet", "fleet/timeline", "cluster"} {
		p.get("/v1/" + path)
	}
	p.said["the metrics"] += scrape(p.node, d, "/metrics")
}

// drift has each file that holds a secret repaired.
func (p *planting) drift() {
	p.Helper()
	for _, name := range []string{"file", "key", "echoed", "encoded"} {
		content, err := os.ReadFile(p.path("out/" + name))
		p.check(err)
		p.write("out/"+name, string(content)+"drift\n")
		p.awaitContent("out/"+name, string(content))
	}
}

// readState leaves out the one place that the manual names: where generated secrets live.
func (p *planting) readState() {
	p.check(filepath.WalkDir(p.path("state"), func(path string, entry fs.DirEntry, err error) error {
		if path == p.path("state/secrets") {
			if info, err := entry.Info(); err == nil && info.Mode().Perm() != 0o700 {
				p.Errorf("%s has the mode %s", path, info.Mode())
			}
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			p.said[path] += strings.TrimRight(string(content), "\x00")
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
}

func (p *planting) search(d *daemonProcess) {
	p.tend("pause", "--reason", "the last event", "--for", "1h")
	p.check(p.await("the last event"))
	p.check(d.end(syscall.SIGTERM))
	p.said["the log"] += d.log()
	for name, traffic := range p.received() {
		p.said[name] = traffic
	}
	p.readState()
	for where, text := range p.said {
		for _, secret := range p.secrets {
			if at := strings.Index(text, secret); at >= 0 {
				p.Errorf("%s shows a secret: %q", where, text[max(at-250, 0):min(at+50, len(text))])
			}
		}
	}
}

func TestAPlantedSecretShowsNowhere(t *testing.T) {
	t.Parallel()
	p := newPlanting(t)
	p.ask("out/ssm", "plan", "program")
	p.ask("fails with ssm", "apply", "program")
	p.ask("withheld", "graph", "program")
	p.ask("i-0abc", "facts")
	p.ask("planted", "secret", "list")

	d := unsettledDaemon(p.node, p.env(), "program", "--config", "config.toml", "--log-level", "debug", "--feed-backfill", "1h")
	p.awaitRound("1")
	p.inquire(d)
	p.drift()

	// Under a pause the old values stay on the host, for plans and drift to show.
	p.tend("pause", "--reason", "rotation", "--for", "1h")
	p.plant("2")
	awaitStatus(p.node, "the drift", func(s report.Report) bool { return s.Summary.Drifted >= 8 })
	p.ask("drifted", "status")
	p.ask("out/was-secret", "plan", "program")
	p.tend("resume")
	p.awaitRound("2")
	p.inquire(d)
	p.search(d)
}

// voterAddress has three free ports from it on. They lie below those that the kernel hands out.
func voterAddress() string {
	isFree := func(port int) bool {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && listener.Close() == nil
	}
	for {
		if port := 20_000 + rand.N(12_000); isFree(port) && isFree(port+1) && isFree(port+2) {
			return fmt.Sprint("127.0.0.1:", port)
		}
	}
}

func TestAPlantedSecretShowsInNoDeploy(t *testing.T) {
	t.Parallel()
	p := newPlanting(t)
	d := unsettledDaemon(p.node, p.env(), "--config", "config.toml", "--cluster-init", "--listen", voterAddress(), "--log-level", "debug")
	p.converged()
	const secrets = `${secret.ssm("/planted")} ${secret.file("${vars["root"]}/../given/plain")}`
	for run, program := range []string{
		`file "${vars["root"]}/app" { content = "first ` + secrets + `\n" }`,
		`file "${vars["root"]}/app" { content = "second ` + secrets + `\n" }`,
		`file "${vars["root"]}/app" { content = "plain\n" }`,
	} {
		p.write("program/main.tend", program)
		output, err := p.command("deploy", "program", "--yes", "--bake", "0s").CombinedOutput()
		if p.said["tend deploy"] += string(output); err != nil {
			t.Fatalf("deploy %d: %v\n%s", run+1, err, output)
		}
		p.ask("out/app", "deploys", "show", fmt.Sprint(run+1))
		p.readState()
	}
	p.said["tend rollback"] = string(p.tend("rollback", "--yes"))
	p.awaitContent("out/app", "second "+marker+"-ssm-1 "+marker+"-file-1\n")
	p.ask("web1", "inventory")
	p.ask("web1", "status", "--fleet")
	p.ask("out/app", "history")
	p.search(d)
}
