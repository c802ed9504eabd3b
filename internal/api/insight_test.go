package api_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/model/report"
	"tend/internal/observe/history"
)

func TestViewersSeeNothingOfTheHost(t *testing.T) {
	v := startVoter(t)
	path := filepath.Join(v.root, "motd")
	v.check(os.WriteFile(path, []byte("confidential\n"), 0o644))
	v.submit("production", archive("main.tend", fmt.Sprintf(`file %q { content = "hello\n", audit = true }`, path)), true)
	viewer, approver := v.token(access.Viewer), v.token(access.Approver)
	for _, route := range []string{"status", "history", "why?kind=file&name=" + path} {
		line := "GET /v1/nodes/voter/" + route
		v.await("the diff in "+route, func() bool { return strings.Contains(v.expect(200, approver, line, ""), "-confidential") })
		if answer := v.expect(200, viewer, line, "", `"field":"content"`); strings.Contains(answer, "confidential") || strings.Contains(answer, `"hash"`) {
			t.Errorf("a viewer gets %s", answer)
		}
	}
	stream := v.open(viewer, "GET /v1/nodes/-/history/stream?after=0&outcome=drifted", "")
	defer stream.Body.Close()
	if data := awaitLine(v, bufio.NewReader(stream.Body), "data: "); strings.Contains(data, "confidential") || !strings.Contains(data, "content") {
		t.Errorf("a viewer's stream has %s", data)
	}
	v.await("the summary", func() bool {
		return strings.Contains(v.expect(200, viewer, "GET /v1/fleet", ""), `"standing":"drifted"`)
	})
	v.expect(200, viewer, "GET /v1/nodes/-/graph", "", "motd")
	v.expect(200, viewer, "GET /v1/nodes/-/status?brief=true", "", `"changes":[]`)
	v.expect(200, viewer, "GET /v1/nodes/-/history/verify", "", `"head":"","faults":[]`)
	v.expect(200, viewer, "GET /v1/fleet/timeline", "", `"step":900`)
	v.expect(200, viewer, "GET /v1/cluster", "", `"labels":{}`)
	v.expect(200, viewer, "GET /v1/fleet?where=cpus&where=name%3Dv*&facts=kernel.name", "", "Linux")
	v.expect(403, viewer, "GET /v1/fleet?facts=net.interfaces.name", "")
	v.expect(200, approver, "GET /v1/fleet?facts=net.interfaces.name", "", "lo")
	for _, bad := range []string{"fleet?where=cpus%3E", "fleet?standing=fine", "fleet/timeline?since=today", "nodes/-/why", "nodes/-/history?outcome=odd", "nodes/-/history/stream?after=-1"} {
		v.expect(400, viewer, "GET /v1/"+bad, "")
	}
	v.expect(404, viewer, "GET /v1/nodes/nobody/status", "")
}

func TestViewersSeeNoErrorAmongTheNodes(t *testing.T) {
	v := startVoter(t)
	viewer, approver := v.token(access.Viewer), v.token(access.Approver)
	stream := v.open(viewer, "GET /v1/events", "")
	defer stream.Body.Close()
	lines := bufio.NewReader(stream.Body)
	awaitLine(v, lines, ": ready")
	folder := filepath.Join(v.root, "folder")
	v.check(os.Mkdir(folder, 0o755))
	v.submit("production", archive("main.tend", fmt.Sprintf(`file "%s/motd" { content = "x" }`, folder)), true)
	// In one step, a file takes the folder's place.
	v.check(os.WriteFile(folder+".new", nil, 0o644))
	v.check(unix.Renameat2(unix.AT_FDCWD, folder+".new", unix.AT_FDCWD, folder, unix.RENAME_EXCHANGE))
	const veiled = `"message":"(only approvers`
	v.await("the error", func() bool { return strings.Contains(v.expect(200, viewer, "GET /v1/nodes", ""), veiled) })
	if answer := v.expect(200, approver, "GET /v1/nodes", "", `"message"`); strings.Contains(answer, veiled) {
		t.Errorf("an approver gets %s", answer)
	}
	var line string
	for !strings.Contains(line, `"troubles"`) {
		line = awaitLine(v, lines, "data: ")
	}
	if !strings.Contains(line, veiled) {
		t.Errorf("a viewer's stream has %s", line)
	}
	v.expect(200, viewer, "GET /v1/nodes/-/history?outcome=failed", "", `"file":"main.tend"`)
}

func awaitLine(v *voter, lines *bufio.Reader, prefix string) string {
	v.Helper()
	for {
		line, err := lines.ReadString('\n')
		if v.check(err); strings.HasPrefix(line, prefix) {
			return line
		}
	}
}

func TestAScopedTokenSeesOnlyItsNodes(t *testing.T) {
	v := startVoter(t)
	here, elsewhere := v.token(access.Admin, "production"), v.token(access.Admin, "staging")
	for _, route := range []string{"status", "graph", "why?kind=file&name=/x", "history", "history/stream", "history/verify"} {
		if v.expect(403, elsewhere, "GET /v1/nodes/-/"+route, "") != v.expect(403, elsewhere, "GET /v1/nodes/nobody/"+route, "") {
			t.Errorf("%s tells another's node from none", route)
		}
	}
	v.expect(200, elsewhere, "GET /v1/fleet", "", `"nodes":[]`)
	v.expect(200, elsewhere, "GET /v1/cluster", "", `"members":[]`)
	v.expect(403, elsewhere, "GET /v1/fleet/timeline?environment=production", "")
	root := v.token(access.Viewer)
	v.await("the decisions", func() bool { return strings.Contains(v.expect(200, root, "GET /v1/nodes/-/history", ""), "staging") })
	if answer := v.expect(200, here, "GET /v1/nodes/-/history", "", "create token"); strings.Contains(answer, "staging") {
		t.Errorf("production's token hears of staging: %s", answer)
	}

	stream := v.open(here, "GET /v1/nodes/-/history/stream?type=reload", "")
	defer stream.Body.Close()
	must(v, api.LabelNode, api.Labelling{Node: "voter", Body: map[string]string{"environment": "staging"}})
	if rest, err := io.ReadAll(stream.Body); err != nil || !strings.Contains(string(rest), `"forbidden"`) {
		t.Errorf("the stream of a node that has left the scope ends with %s, %v", rest, err)
	}
}

func TestHistoryIsFollowedWithoutAGap(t *testing.T) {
	v := startVoter(t)
	viewer := v.token(access.Viewer)
	stream := v.open(viewer, "GET /v1/nodes/-/history/stream?outcome=repaired", "")
	defer stream.Body.Close()
	lines := bufio.NewReader(stream.Body)
	awaitLine(v, lines, ": ready")
	v.submit("production", motd("one"), true)
	first := strings.TrimSpace(strings.TrimPrefix(awaitLine(v, lines, "id: "), "id: "))
	v.submit("production", motd("two"), true)
	second := awaitLine(v, lines, "id: ")

	resumed := v.open(viewer, "GET /v1/nodes/-/history/stream?outcome=repaired", "", func(r *http.Request) { r.Header.Set("Last-Event-ID", first) })
	defer resumed.Body.Close()
	if next := awaitLine(v, bufio.NewReader(resumed.Body), "id: "); next != second {
		t.Errorf("after %s comes %s, want %s", first, next, second)
	}
	enough := errors.New("enough")
	query := api.HistoryQuery{NodeRef: api.NodeRef{Node: api.Self}, Query: history.Query{Outcome: report.Repaired, After: new(uint64(0))}}
	err := v.local.FollowHistory(t.Context(), query, func(event history.Event) error { return fmt.Errorf("%d is %w", event.Seq, enough) })
	if !errors.Is(err, enough) || err.Error() != first+" is enough" {
		t.Errorf("following ends with %v", err)
	}
	v.expect(200, viewer, "DELETE /v1/session", "")
	if last := awaitLine(v, lines, `data: {"code"`); !strings.Contains(last, "unauthenticated") {
		t.Errorf("the stream of a revoked token ends with %s", last)
	}
}
