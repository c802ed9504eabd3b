package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tend/internal/host/awsconfig"
	"tend/internal/host/awsconfig/awstest"
	"tend/internal/model/report"
	"tend/internal/observe/feeds/feedtest"
	"tend/resource"
)

// receivers is one of each, and a config file that feeds them all.
type receivers struct {
	hec   *feedtest.HEC
	hook  *feedtest.Webhook
	agent *feedtest.Agent
	aws   *awstest.Server
}

func newReceivers(n node) receivers {
	r := receivers{feedtest.NewHEC(n, feedtest.HECOptions{Acks: true, TLS: true}), feedtest.NewWebhook(n), feedtest.NewAgent(n, "unixgram"), awstest.Start(n)}
	n.write("config.toml", fmt.Sprintf(`name = "web1"
metrics = "127.0.0.1:0"
var.root = %q
splunk = {url = %q, token-file = %q, ca = %q, proxy = "none"}
webhook = {url = %q, secret_file = %q, proxy = "none"}
dogstatsd = {address = %q, tag = ["env:test"], interval = "200ms"}
cloudwatch = {log-group = "/tend", namespace = "Tend"}
%s`, n.path("out"), r.hec.URL, r.hec.TokenFile, r.hec.CAFile, r.hook.URL, r.hook.SecretFile, r.agent.Address, r.aws.Config()))
	n.check(os.MkdirAll(n.path("out"), 0o755))
	return r
}

// received gives all that each has got.
func (r receivers) received() map[string]string {
	all := map[string]string{"Splunk": string(r.hec.Traffic()), "the webhook": string(r.hook.Traffic()), "DogStatsD": strings.Join(r.agent.Messages(""), "\n")}
	r.aws.With(func(a *awstest.Account) { all["CloudWatch"] = fmt.Sprint(a.Logs, a.Metrics) })
	return all
}

func (r receivers) await(text string) error {
	return waitFor(func() error {
		for name, traffic := range r.received() {
			if !strings.Contains(traffic, text) {
				return fmt.Errorf("%s has not got %s", name, text)
			}
		}
		return nil
	})
}

// scrape gives the status and the body of a path on the daemon's metrics port.
func scrape(n node, d *daemonProcess, path string) string {
	n.Helper()
	var address []string
	n.check(waitFor(func() error {
		if address = regexp.MustCompile(`serving metrics.*(127\.0\.0\.1:\d+)`).FindStringSubmatch(d.log()); address == nil {
			return fmt.Errorf("no metrics are served:\n%s", d.log())
		}
		return nil
	}))
	response, err := http.Get("http://" + address[1] + path)
	n.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	n.check(err)
	return response.Status + "\n" + string(body)
}

func awaitScrape(n node, d *daemonProcess, path string, texts ...string) {
	n.Helper()
	n.check(waitFor(func() error {
		got := scrape(n, d, path)
		for _, text := range texts {
			if !strings.Contains(got, text) {
				return fmt.Errorf("%s lacks %s:\n%s", path, text, got)
			}
		}
		return nil
	}))
}

// unsettledDaemon starts one that need not converge.
func unsettledDaemon(n node, env []string, args ...string) *daemonProcess {
	d, err := startDaemon(n.folder, append(environment(n.folder), env...), nil, args...)
	n.check(err)
	n.Cleanup(func() {
		if err := d.end(syscall.SIGTERM); err != nil {
			n.Error(err)
		}
	})
	return d
}

func awaitStatus(n node, what string, holds func(report.Report) bool) {
	n.Helper()
	n.check(waitFor(func() error {
		var status report.Report
		output, _ := n.command("status", "--json").Output()
		if json.Unmarshal(output, &status) != nil || !holds(status) {
			return fmt.Errorf("the status does not show %s:\n%s", what, output)
		}
		return nil
	}))
}

func TestARepairReachesEveryFeedAcrossAnOutageAndACrash(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	r := newReceivers(n)
	n.write("main.tend", `file "${vars["root"]}/motd" { content = "welcome\n" }`)
	r.hec.Down()
	d := n.daemon("main.tend", "--config", "config.toml")
	// Written in place, it might be repaired while it is still empty.
	n.write("defaced", "defaced\n")
	n.check(os.Rename(n.path("defaced"), n.path("out/motd")))
	repaired := r.hook.AwaitEvent(func(e feedtest.Event) bool {
		return len(e.Changes) > 0 && strings.Contains(e.Changes[0].Diff, "-defaced")
	})
	awaitStatus(n, "the outage", func(s report.Report) bool {
		return slices.ContainsFunc(s.Warnings, func(w string) bool { return strings.Contains(w, "the splunk feed has been failing") })
	})
	awaitScrape(n, d, "/metrics", `tend_feed_up{feed="splunk"} 0`, `tend_feed_up{feed="webhook"} 1`, `tend_kind_runs_total{kind="file",outcome="repaired"}`)
	n.check(d.end(syscall.SIGKILL))

	r.hec.Up()
	n.daemon("main.tend", "--config", "config.toml")
	n.check(r.await("-defaced"))
	r.hec.AwaitEvent(func(e feedtest.Event) bool { return e.ID == repaired.ID && e.Node == "web1" })
	r.agent.AwaitMessage("_sc|tend.compliance|0|#node:web1,env:test")
	n.check(r.await(repaired.ID))
}

func TestHealthMetricsAndJSONLogsFollowTheNode(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.write("main.tend", fmt.Sprintf(`
exec "gate" { run = "test -e %[1]s/open", watch = "%[1]s/open" }
file "%[1]s/behind" { content = "", after = @exec["gate"] }
file "%[1]s/free" { content = "" }`, n.folder))
	d := unsettledDaemon(n, nil, "main.tend", "--json", "--name", "web1", "--metrics", "127.0.0.1:0")
	awaitScrape(n, d, "/metrics", `tend_resources{outcome="failed"} 1`, `tend_resources{outcome="blocked"} 1`, "tend_converged 0")
	awaitScrape(n, d, "/healthz", "200 OK")
	awaitScrape(n, d, "/readyz", "503")
	n.write("open", "")
	awaitScrape(n, d, "/readyz", "200 OK")
	awaitScrape(n, d, "/metrics", `tend_resources{outcome="failed"} 0`, "tend_converged 1")
	n.tend("pause", "--reason", "work", "--for", "1h")
	n.write("free", "drift")
	n.write("main.tend", "file {")
	awaitScrape(n, d, "/metrics", "tend_pauses 1", `tend_resources{outcome="drifted"} 1`, "tend_program_rejected 1")
	n.check(d.end(syscall.SIGTERM))

	fatal, _ := n.command("run", "main.tend", "--json", "--name", "web1").CombinedOutput()
	var seen []string
	for line := range strings.Lines(d.log() + string(fatal)) {
		var entry struct {
			Time, Level, Msg, Host, Error string
			Version                       int
			Resource                      resource.ID
			Took                          float64
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Version != 1 || entry.Host != "web1" || entry.Time == "" || entry.Took > patience.Seconds() {
			t.Errorf("%v: %s", err, line)
		}
		seen = append(seen, strings.TrimSpace(entry.Level+" "+entry.Msg+" "+entry.Resource.Kind))
	}
	for _, want := range []string{"ERROR failed exec", "INFO repaired file", "INFO converged", "WARN drifted file", "ERROR cannot go on"} {
		if !slices.Contains(seen, want) {
			t.Errorf("the log lacks %s: %q", want, seen)
		}
	}
}

func TestAWSIsFollowedAndAnOutageHolds(t *testing.T) {
	t.Parallel()
	n, aws := newNode(t), awstest.Start(t)
	n.write("config.toml", aws.Config())
	n.write("main.tend", fmt.Sprintf(`file %q { content = "${host.ec2.zone} ${secret.ssm("/key") ?? "none"} ${secret.secrets_manager("db")}" }`, n.path("app.conf")))
	aws.With(func(a *awstest.Account) { a.Secrets[[2]string{"db", "AWSCURRENT"}] = "first" })
	if got := string(n.tend("facts", "ec2.instance_id", "--config", "config.toml")); got != "i-0abc\n" {
		t.Errorf("tend facts gives %q", got)
	}
	d := n.daemon("main.tend", "--config", "config.toml")
	n.awaitContent("app.conf", "eu-test-1a none first")
	aws.With(func(a *awstest.Account) {
		a.Parameters["/key"], a.Secrets[[2]string{"db", "AWSCURRENT"}] = "key", "second"
	})
	n.awaitContent("app.conf", "eu-test-1a key second")

	aws.With(func(a *awstest.Account) {
		a.Fault = func(string) *awsconfig.Error { return &awsconfig.Error{Status: 400, Code: "AccessDeniedException"} }
	})
	isHeld := func(s report.Report) bool {
		return len(s.Holds) > 0 && strings.Contains(s.Holds[0].Message, "AccessDeniedException")
	}
	awaitStatus(n, "the hold", isHeld)
	n.write("app.conf", "drift")
	n.awaitContent("app.conf", "eu-test-1a key second")
	n.check(d.end(syscall.SIGTERM))
	unsettledDaemon(n, nil, "main.tend", "--config", "config.toml")
	awaitStatus(n, "the hold after a restart", isHeld)
	n.check(hasContent(n.path("app.conf"), "eu-test-1a key second"))

	aws.With(func(a *awstest.Account) { a.Parameters["/key"], a.Fault = "back", nil })
	n.awaitContent("app.conf", "eu-test-1a back second")
}
