package api_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/deploy/gitfollow"
	"tend/internal/deploy/revision"
	"tend/internal/model/fleet"
)

const submit = "POST /v1/environments/production/runs"

// stores reports whether a text is anywhere in the voter's state folder, which has its copy of the store.
func (v *voter) stores(text string) (found bool) {
	_ = filepath.WalkDir(v.stateDir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() && !strings.Contains(path, "/wal/") {
			content, _ := os.ReadFile(path)
			found = found || bytes.Contains(content, []byte(text))
		}
		return nil
	})
	return found
}

func TestARunFromSubmissionToRollback(t *testing.T) {
	v := startVoter(t)
	viewer, deployer, approver, keeper, admin := v.token(access.Viewer), v.token(access.Deployer), v.token(access.Approver), v.token(access.PolicyAdmin), v.token(access.Admin)
	file := filepath.Join(v.root, "motd")
	v.check(os.WriteFile(file, []byte("on the node\n"), 0o644))
	v.expect(200, admin, "PUT /v1/environments/production/settings", `{"rollout": {"bake": "0s", "timeout": "2m"}, "windows": []}`, `"bake":"0s"`)
	v.expect(200, keeper, "PUT /v1/policies/quiet?reason=new", `{"level": "soft-mandatory", "source": "for f in policy.resources('file') { assert f.content != 'two', 'is loud' }"}`)

	v.expect(200, deployer, submit+"?message=first&key=7&commit=abc", motd("one"), `"id":1`)
	v.expect(200, deployer, submit+"?message=first&key=7&commit=abc", motd("one"), `"id":1`)
	v.expect(200, viewer, "GET /v1/runs/1?wait=1m", "", `"awaiting_approval"`)
	v.expect(200, approver, "GET /v1/runs/1/plan", "", "on the node")
	for _, token := range []string{viewer, deployer, keeper} {
		if plan := v.expect(200, token, "GET /v1/runs/1/plan", "", `"add"`); strings.Contains(plan, "on the node") {
			t.Errorf("one who may not approve sees the node's file: %s", plan)
		}
	}
	v.expect(200, approver, "POST /v1/runs/1/approve", "")
	v.expect(200, viewer, "GET /v1/runs/1?wait=1m", "", `"applied"`)

	v.expect(200, deployer, submit+"?key=7", motd("two"), `"id":2`)
	var run api.Run
	v.check(json.Unmarshal([]byte(v.expect(200, viewer, "GET /v1/runs/2?wait=1m", "", `"awaiting_override"`, "is loud")), &run))
	v.expect(200, viewer, "GET /v1/runs/2?wait=50ms&tag="+run.Tag, "", run.Tag)
	v.expect(400, keeper, "POST /v1/runs/2/override", "{}", "needs a reason")
	time.AfterFunc(50*time.Millisecond, func() {
		_, _ = api.OverrideRun.Call(t.Context(), &v.local, api.Ruling{RunRef: api.RunRef{Run: 2}, Body: api.Grounds{Reason: "agreed"}})
	})
	v.expect(200, viewer, "GET /v1/runs/2?wait=1m&tag="+run.Tag, "", `"awaiting_approval"`)
	v.expect(200, approver, "POST /v1/runs/2/approve", `{"reason": "read it"}`)
	v.expect(200, viewer, "GET /v1/runs/2?wait=1m", "", `"applied"`)
	v.expect(200, approver, "POST /v1/environments/production/rollback?message=regret", "", `"reverts":2`)
	v.expect(200, viewer, "GET /v1/runs/3?wait=1m", "", `"applied"`)
	if text, _ := os.ReadFile(file); string(text) != "one" {
		t.Errorf("after the rollback the file holds %q", text)
	}
	v.expect(200, deployer, submit, motd("three"))
	v.expect(200, deployer, "POST /v1/runs/4/discard", "", `"discarded"`)
	v.expect(409, approver, "POST /v1/runs/4/approve", "")
	v.expect(200, admin, "PATCH /v1/nodes/voter/labels?reason=moved", `{"rack": "7"}`)

	me, err := user.Current()
	v.check(err)
	v.expect(200, viewer, "GET /v1/runs?commit=abc", "", `{"runs":[{"id":1,`)
	v.expect(200, viewer, "GET /v1/session", "", v.host+":7402", "BEGIN CERTIFICATE")
	v.expect(200, viewer, "GET /v1/decisions", "",
		`"by":"`+me.Username+`@voter","action":"override","subject":"run 2","environment":"production","reason":"agreed"`,
		`"by":"approver (token `+strings.Split(approver, ".")[1]+`)","action":"approve","subject":"run 2","environment":"production","reason":"read it"`,
		`"subject":"node voter: rack=7","reason":"moved"`, `"action":"create token"`, `"reason":"regret"`, `"reason":"new"`)
	id, secret, _ := strings.Cut(strings.TrimPrefix(admin, "tendapi."), ".")
	v.await("the token's record on disk", func() bool { return v.stores("deploy/tokens/" + id) })
	if v.stores(secret) || strings.Contains(v.expect(200, admin, "GET /v1/tokens", "", id), secret) {
		t.Error("a token's secret is kept")
	}
}

func TestGitSettingsAndWebhooks(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	v := startVoter(t)
	admin := v.token(access.Admin)
	v.expect(404, admin, "GET /v1/git", "")
	var receipt gitfollow.Receipt
	v.check(json.Unmarshal([]byte(v.expect(200, admin, "PUT /v1/git", `{"url": "file://`+v.root+`", "branches": [{"name": "main", "environment": "production"}]}`)), &receipt))
	if strings.Contains(v.expect(200, admin, "GET /v1/git", "", "ssh-ed25519")+v.expect(200, admin, "GET /v1/decisions", "", "follow git"), receipt.WebhookSecret) {
		t.Error("the webhook's secret is shown again")
	}
	v.expect(401, admin, "POST /v1/git/webhook", "{}", "signature")
	response := v.open("", "POST /v1/git/webhook", "{}", func(r *http.Request) { r.Header.Set("X-Gitlab-Token", receipt.WebhookSecret) })
	defer response.Body.Close()
	if response.StatusCode != http.StatusAccepted {
		t.Errorf("a webhook with the secret gets %s", response.Status)
	}
	v.expect(200, admin, "POST /v1/git/look", "")
	v.expect(200, admin, "DELETE /v1/git", "")
	v.expect(404, admin, "GET /v1/git", "")
}

func TestBadInputIsRefusedAndNothingIsStored(t *testing.T) {
	v := startVoter(t)
	admin := v.token(access.Admin)
	private := filepath.Join(v.root, "private.tend")
	v.check(os.WriteFile(private, []byte("the voter's own words"), 0o600))
	program := func(text string) string { return archive("main.tend", text) }
	for _, c := range []struct {
		status           int
		line, body, says string
	}{
		{422, submit, program(`file "/x" { mod = "0644" }`), `"file":"main.tend","line":1,"column":13`},
		{422, submit, program("file \"/x\" { content = 'a' }\nfile \"/x\" { content = 'b' }"), `"notes":[{"file":"main.tend"`},
		{422, submit, program(`if host.labels["role"] == "db" { file "/x" { content = template("missing", {}) } }`), "missing"},
		{422, submit, program(`if host.labels["role"] == "db" { file "/x" { source = "files/gone" } }`), "the program has no file"},
		{422, submit, program(`import "` + private + `" as p`), "leads out"},
		{422, submit, program(`import "` + strings.Repeat("../", 10) + private[1:] + `" as p`), "leads out"},
		{400, submit, archive("main.tend", "", "../escape", "x"), "escape"},
		{400, submit, archive("main.tend", "", v.root+"/escape", "x"), "escape"},
		{400, submit, archive("main.tend", "", "tend.sig", "not a signature"), "sig"},
		{400, submit, archive("other.tend", ""), "main.tend"},
		{400, submit, "", "cut short"},
		{400, submit, "plain text, and no archive at all", "gz"},
		{400, submit, motd("one")[:60], "invalid"},
		{400, submit + "?waves=0", motd("one"), "size of a wave"},
		{400, submit + "?bake=soon", motd("one"), "parameter bake"},
		{400, submit + "?aprove=true", motd("one"), "aprove"},
		{400, submit + "?approve=no&approve=1", motd("one"), "more than once"},
		{400, submit + "?message=%ff", motd("one"), "UTF-8"},
		{400, "POST /v1/environments/a%2Fb/runs", motd("one"), "cannot name an environment"},
		{400, "GET /v1/runs/x", "", "positive number"},
		{400, "GET /v1/runs/1?wait=1h", "", "at most"},
		{400, "GET /v1/runs?limit=1001", "", "at most"},
		{400, "GET /v1/runs?%zz", "", "malformed"},
		{404, "GET /v1/runs/1", "", "no run 1"},
		{404, "GET /v1/status", "", "no such route"},
		{404, "POST /v1/cluster/backup", "", "no such route"},
		{405, "DELETE /v1/runs", "", "takes GET"},
		{400, "POST /v1/tokens", `{"name": "x", "roles": ["viewer"], "environment": "staging"}`, "unknown field"},
		{400, "POST /v1/tokens", `{"name": "x", "roles": "viewer"}`, "roles cannot be a JSON string"},
		{400, "POST /v1/tokens", `{"name": "x", "roles": ["viewer"]} {}`, "goes on"},
		{400, "POST /v1/tokens", `{"name": "x"`, "not the JSON"},
		{400, "POST /v1/tokens", `{"name": "x"}`, "needs a role"},
		{400, "POST /v1/tokens", `{"name": "x", "roles": ["root"]}`, "not one of the roles"},
		{400, "POST /v1/tokens", `{"name": "x (token y)", "roles": ["viewer"]}`, "name"},
		{400, "POST /v1/tokens", `{"name": "x", "roles": ["viewer"], "environments": [""]}`, "cannot name"},
		{404, "DELETE /v1/tokens/aaaaaaaaaa", "", "no token"},
		{422, "PUT /v1/policies/p", `{"level": "advisory", "source": "assert 1 +"}`, "diagnostics"},
		{400, "PUT /v1/policies/p", `{"level": "strict", "source": "assert true, 'x'"}`, "level"},
		{400, "PUT /v1/environments/production/settings", `{"windows": [{"from": "25:00", "to": "01:00"}]}`, "window 1"},
		{404, "PATCH /v1/nodes/nobody/labels", `{"a": "b"}`, "no node"},
		{400, "PATCH /v1/nodes/voter/labels", `{"environment": "a b"}`, "cannot name"},
	} {
		if answer := v.expect(c.status, admin, c.line, c.body, c.says); strings.Contains(answer, "own words") || strings.Contains(answer, v.stateDir) {
			t.Errorf("%s tells of the voter's files: %s", c.line, answer)
		}
	}

	for name, c := range map[string]struct {
		status     int
		line, body string
		edit       func(*http.Request)
	}{
		"an archive that is announced": {413, submit, "x", func(r *http.Request) {
			r.ContentLength = revision.MaxArchive + 1
			r.Header.Set("Expect", "100-continue")
		}},
		"JSON in chunks": {413, "POST /v1/tokens", strings.Repeat(" ", 1<<20+1), func(r *http.Request) { r.ContentLength = -1 }},
		"headers":        {431, "GET /v1/runs", "", func(r *http.Request) { r.Header.Set("X-Padding", strings.Repeat("x", 40<<10)) }},
	} {
		response := v.open(admin, c.line, c.body, c.edit)
		if response.Body.Close(); response.StatusCode != c.status {
			t.Errorf("too much of %s gets %s", name, response.Status)
		}
	}

	// The store writes in order, so it has all that came before this.
	marker := strings.Split(v.token(access.Viewer), ".")[1]
	v.await("the marker on disk", func() bool { return v.stores(marker) })
	if decisions := must(v, api.ListDecisions, api.Listing{}).Decisions; len(decisions) != 2 || v.stores(revisionKeys) {
		t.Errorf("a revision is stored, or more than two tokens were decided: %+v", decisions)
	}
	// What differs from node to node is no fault.
	v.expect(200, admin, submit, program(`file "${vars["elsewhere"]}/${host.labels["role"]}" {}`+"\n"+`assert host.name == "web1", "is not for this node"`))
	v.await("the revision on disk", func() bool { return v.stores(revisionKeys) })
}

const revisionKeys = "public/deploy/revisions/"

// stream gives a way to wait for the next event with a name, whose data must fit the description. It is nil if the token is refused.
func (v *voter) stream(token string) (next func(name string) string) {
	response := v.open(token, "GET /v1/events", "")
	v.Cleanup(func() { response.Body.Close() })
	if response.StatusCode == http.StatusUnauthorized {
		return nil
	}
	lines := bufio.NewReader(response.Body)
	return func(name string) string {
		v.Helper()
		for last := ""; ; {
			line, err := lines.ReadString('\n')
			v.check(err)
			data, isData := strings.CutPrefix(line, "data: ")
			switch {
			case isData && last == "event: error\n" && name == "error":
				if rest, err := io.ReadAll(lines); err != nil || string(rest) != "\n" {
					v.Errorf("after its error the stream gives %q and %v", rest, err)
				}
				return data
			case isData && last == "event: "+name+"\n":
				v.expectFit(v.description.Components.Schemas["deploy.Event"], []byte(data))
				return data
			}
			last = line
		}
	}
}

func TestAStreamKeepsToItsTokenAndEndsWithIt(t *testing.T) {
	v := startVoter(t)
	v.setUp("staging")
	staging := v.token(access.Viewer, "staging")
	scoped, whole := v.stream(staging), v.stream(v.token(access.Viewer))
	v.submit("production", motd("one"), true)
	v.submit("staging", motd("two"), false)
	if event := scoped("run"); !strings.Contains(event, `"environment":"staging"`) {
		t.Errorf("staging's first event is %s", event)
	}
	if run, node := whole("run"), whole("node"); !strings.Contains(run, `"id":1`) || !strings.Contains(node, `"name":"voter"`) {
		t.Errorf("the first events are %s and %s", run, node)
	}

	tag := must(v, api.GetRun, api.RunQuery{RunRef: api.RunRef{Run: 2}}).Tag
	time.AfterFunc(50*time.Millisecond, func() {
		_, _ = api.RevokeToken.Call(t.Context(), &v.local, api.TokenRef{Token: strings.Split(staging, ".")[1]})
	})
	v.expect(401, staging, "GET /v1/runs/2?wait=1m&tag="+tag, "", "revoked")
	if end := scoped("error"); !strings.Contains(end, "unauthenticated") {
		t.Errorf("a revoked token's stream ends with %s", end)
	}
}

func TestAStreamEndsWhenItsTokenExpires(t *testing.T) {
	v := startVoter(t)
	var brief api.NewToken
	var next func(string) string
	// On a busy machine the first may expire before it is used.
	for ttl := time.Second; next == nil; ttl *= 2 {
		brief = must(v, api.CreateToken, api.TokenOrder{Body: api.TokenTerms{Name: "brief", Roles: []access.Role{access.Viewer}, TTL: fleet.Duration(ttl)}})
		next = v.stream(brief.Text)
	}
	if end := next("error"); !strings.Contains(end, "expired") || time.Now().Before(brief.Expires) {
		t.Errorf("the stream ends with %s, and the token at %s", end, brief.Expires)
	}
}
