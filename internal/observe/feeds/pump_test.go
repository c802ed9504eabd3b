package feeds

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"tend/internal/host/outbound"
	"tend/internal/observe/feeds/feedtest"
	"tend/internal/observe/history"
	"tend/internal/testkit/scarcity"
	"tend/internal/testkit/testns"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func toWebhook(hook *feedtest.Webhook) Options {
	return Options{Webhook: WebhookOptions{URL: hook.URL + "/hook/T0K3N-IN-PATH", SecretFile: hook.SecretFile, Route: direct()}}
}

// refusing answers with a status to each request whose body holds a text. With 0 it cuts the connection.
func refusing(status int, text string) feedtest.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, body []byte) bool {
		if bytes.Contains(body, []byte(text)) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			http.Error(w, "no", status)
			return true
		}
		return false
	}
}

func TestNothingConfiguredLeavesNothing(t *testing.T) {
	n := newNode(t)
	n.start(Options{})()
	if _, err := os.Stat(filepath.Join(n.folder, "feeds")); n.Set != nil || err == nil {
		t.Fatal("there are feeds")
	}
}

func TestWhereANewFeedStarts(t *testing.T) {
	for backfill, want := range map[time.Duration][]string{0: {"now"}, 2 * time.Hour: {"1h", "now"}, 9 * time.Hour: {"3h", "1h", "now"}} {
		t.Run(backfill.String(), func(t *testing.T) {
			n, hook := newNode(t), feedtest.NewWebhook(t)
			for _, name := range []string{"3h", "1h"} {
				age, _ := time.ParseDuration(name)
				event := repair(name, "")
				event.Time = time.Now().Add(-age)
				n.append(event)
			}
			options := toWebhook(hook)
			options.Backfill = backfill
			n.start(options)
			n.repairs("now")
			hook.AwaitEvent(named("now"))
			n.expectNames(hook.Events(), want...)
		})
	}
}

func TestOutagesAndRestartsLoseAndRepeatNothing(t *testing.T) {
	n, hook := newNode(t), feedtest.NewWebhook(t)
	hook.Down()
	stop := n.start(toWebhook(hook))
	n.repairs("a", "b")
	n.awaitFailures(5)
	if r := n.conditions[0].read(); r.up || r.lag == 0 || strings.Count(n.logged(), "a feed is failing") != 1 {
		t.Errorf("%+v\n%s", r, n.logged())
	}
	stop()
	n.repairs("while stopped")
	n.reopenHistory()

	stop = n.start(toWebhook(hook))
	n.awaitWarning("the webhook feed has been failing since")
	hook.Up()
	n.awaitCalm()
	stop()
	n.start(toWebhook(hook))
	n.repairs("last")
	hook.AwaitEvent(named("last"))
	n.expectNames(hook.Events(), "a", "b", "while stopped", "last")
	if first := hook.Events()[0]; bytes.Count(hook.Traffic(), []byte(first.ID)) < 6 || first.ID == hook.Events()[1].ID || first.Version != 1 {
		t.Errorf("the id %s is not the same in each attempt, or not its own", first.ID)
	}
}

func TestAStopFlushesButDoesNotWaitForAHungReceiver(t *testing.T) {
	n, hook := newNode(t), feedtest.NewWebhook(t)
	n.timing.linger = time.Hour
	stop := n.start(toWebhook(hook))
	n.repairs("a")
	stop()
	n.expectNames(hook.Events(), "a")

	hook.Intercept(func(_ http.ResponseWriter, r *http.Request, _ []byte) bool {
		<-r.Context().Done()
		return true
	})
	n.timing.flush = time.Millisecond
	n.repairs("b")
	stop = n.start(toWebhook(hook))
	feedtest.Await(t, "the request", func() bool { return hook.Requests() == 2 })
	stop()
	hook.Up()
	n.start(toWebhook(hook))
	hook.AwaitEvent(named("b"))
}

func TestAHungReceiverHoldsUpNoOther(t *testing.T) {
	n, hook, hec := newNode(t), feedtest.NewWebhook(t), feedtest.NewHEC(t, feedtest.HECOptions{})
	hook.Intercept(func(_ http.ResponseWriter, r *http.Request, _ []byte) bool {
		<-r.Context().Done()
		return true
	})
	options := toWebhook(hook)
	options.Splunk, n.timing.flush = toSplunk(hec).Splunk, time.Millisecond
	n.start(options)
	for _, name := range []string{"a", "b"} {
		n.repairs(name)
		hec.AwaitEvent(named(name))
	}
}

func TestABadEventNeverBlocksAFeed(t *testing.T) {
	for _, c := range []struct {
		name, text, omitted, warning string
		status                       int
		want                         []string
	}{
		{"for its diff", "poison", "diffs", "", http.StatusRequestEntityTooLarge, []string{"a", "bad", "z"}},
		{"for its name", `"bad"`, "details", "only a stand-in was sent: HTTP 400", http.StatusBadRequest, []string{"a", "", "z"}},
		// The last event is sent early, to see whether the receiver takes any.
		{"in every form", `"seq":2,`, "", "lost 1 event; event 2 was refused: HTTP 422", http.StatusUnprocessableEntity, []string{"a", "z", "z"}},
		{"by a firewall", "poison", "diffs", "", http.StatusForbidden, []string{"a", "z", "bad", "z"}},
		{"by a cut", "poison", "diffs", "", 0, []string{"a", "z", "bad", "z"}},
		{"by a crash", `"bad"`, "details", "HTTP 500", http.StatusInternalServerError, []string{"a", "z", "", "z"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			n, hook := newNode(t), feedtest.NewWebhook(t)
			hook.Intercept(refusing(c.status, c.text))
			n.repairs("a")
			n.append(repair("bad", "poison"))
			options := toWebhook(hook)
			options.Backfill = n.together("z")
			n.start(options)
			feedtest.Await(t, "the last event", func() bool { return len(hook.Events()) >= len(c.want) })
			n.expectNames(hook.Events(), c.want...)
			if got := hook.Events()[len(c.want)-2].Omitted; got != c.omitted || !strings.Contains(n.warned(), c.warning) || c.warning == "" && n.warned() != "" {
				t.Errorf("omitted %q, with the warnings %q", got, n.warned())
			}
		})
	}
}

func TestAReceiverThatRefusesEverythingLosesNothing(t *testing.T) {
	n, hook := newNode(t), feedtest.NewWebhook(t)
	wrong := toWebhook(hook)
	wrong.Webhook.SecretFile = feedtest.WriteFile(t, "another key")
	stop := n.start(wrong)
	n.repairs("a", "b", "c")
	n.awaitFailures(2 * patience)
	n.awaitWarning("HTTP 400 Bad Request: bad signature")
	stop()
	n.start(toWebhook(hook))
	hook.AwaitEvent(named("c"))
	if n.expectNames(hook.Events(), "a", "b", "c"); hook.Events()[0].Changes[0].Diff == "" {
		t.Error("the first event has lost its diff")
	}
}

func TestPrunedEventsAreReported(t *testing.T) {
	n, hook := newNode(t), feedtest.NewWebhook(t)
	n.retention.Size = 64 << 10
	n.reopenHistory()
	stop := n.start(toWebhook(hook))
	n.repairs("sent")
	stop()
	var oldest uint64
	for i := 0; oldest <= 2; i++ {
		for j := range 10 {
			n.append(repair(fmt.Sprint(i, "-", j), strings.Repeat("x", 1000)))
		}
		page, err := n.store.Events(t.Context(), history.Query{After: new(uint64(0)), Limit: 1})
		if n.check(err); len(page.Events) > 0 {
			oldest = page.Events[0].Seq
		}
	}
	n.start(toWebhook(hook))
	note := hook.AwaitEvent(func(e feedtest.Event) bool { return e.Action == "skipped" })
	n.awaitWarning("left the history before they were sent")
	if next := hook.Events()[1].Seq; note.Through != next-1 || note.Count != int(next)-2 || n.conditions[0].read().counts[pruned] < uint64(note.Count) {
		t.Errorf("the feed went on at %d, and says %+v", next, note)
	}
}

func TestAReplacedHistoryIsSentFromItsStart(t *testing.T) {
	n, hook := newNode(t), feedtest.NewWebhook(t)
	stop := n.start(toWebhook(hook))
	n.repairs("a", "b")
	stop()
	cursors := filepath.Join(n.folder, "feeds")
	n.folder = filepath.Join(n.folder, "rebuilt")
	n.check(os.Mkdir(n.folder, 0o700))
	n.check(os.Rename(cursors, filepath.Join(n.folder, "feeds")))
	n.reopenHistory()
	n.repairs("c", "d", "e")
	n.start(toWebhook(hook))()
	if n.expectNames(hook.Events(), "a", "b", "c", "d", "e"); hook.Events()[0].ID == hook.Events()[2].ID {
		t.Error("two events with one seq have one id")
	}
}

func TestCursorsThatCannotBeUsed(t *testing.T) {
	n, hook := newNode(t), feedtest.NewWebhook(t)
	path := filepath.Join(n.folder, "feeds", "webhook.json")
	n.check(os.MkdirAll(filepath.Dir(path), 0o700))
	n.repairs("old")

	const newer = `{"version": 2, "seq": "a new form"}`
	n.check(os.WriteFile(path, []byte(newer), 0o600))
	n.start(toWebhook(hook))()
	if content, _ := os.ReadFile(path); string(content) != newer || hook.Requests() > 0 || !strings.Contains(n.warned(), "newer tend, so the feed is off") {
		t.Errorf("the cursor is %s, with the warnings %q", content, n.warned())
	}

	n.check(os.WriteFile(path, []byte(`{"vers`), 0o600))
	n.start(toWebhook(hook))()
	if n.expectNames(hook.Events(), "old"); !strings.Contains(n.logged(), "has lost its place") {
		t.Error(n.logged())
	}

	n.start(toWebhook(hook))
	n.check(os.RemoveAll(filepath.Dir(path)))
	n.check(os.WriteFile(filepath.Dir(path), nil, 0o600))
	n.repairs("unsaved")
	n.awaitWarning("cannot save its place")
	n.repairs("next")
	hook.AwaitEvent(named("next"))
	n.expectNames(hook.Events(), "old", "unsaved", "next")
}

func TestDiffsCanBeKeptOut(t *testing.T) {
	n, hook, hec := newNode(t), feedtest.NewWebhook(t), feedtest.NewHEC(t, feedtest.HECOptions{})
	options := toWebhook(hook)
	options.Webhook.OmitDiffs, options.Splunk = true, toSplunk(hec).Splunk
	n.start(options)
	n.repairs("a")
	brief, whole := hook.AwaitEvent(named("a")), hec.AwaitEvent(named("a"))
	if brief.Omitted != "diffs" || brief.Changes[0].Field != "content" || bytes.Contains(hook.Traffic(), []byte("old")) || bytes.Contains(hook.Traffic(), []byte("new")) {
		t.Errorf("the webhook got %s", hook.Traffic())
	}
	if whole.Changes[0].Diff != "-old\n+new\n" || whole.ID != brief.ID {
		t.Errorf("Splunk got %+v", whole)
	}
}

func TestCredentialsReachNoErrorAndNoRedirect(t *testing.T) {
	n, hook, elsewhere := newNode(t), feedtest.NewWebhook(t), feedtest.NewWebhook(t)
	options := toWebhook(hook)
	options.Webhook.TokenFile = feedtest.WriteFile(t, "bearer-T0K3N\n")
	hook.Down()
	n.start(options)
	n.repairs("a")
	n.awaitWarning("cannot reach")
	said := n.warned()
	hook.Intercept(func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		http.Error(w, fmt.Sprintf("%s\nis wrong for %s", r.Header.Get("Authorization"), r.URL), http.StatusUnauthorized)
		return true
	})
	n.awaitWarning("HTTP 401 Unauthorized: Bearer (secret) is wrong for (secret)")
	hook.Intercept(func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusTemporaryRedirect)
		return true
	})
	n.awaitWarning("follows no redirect")
	if said += n.warned() + n.logged(); strings.Contains(said, "T0K3N") || elsewhere.Requests() > 0 {
		t.Errorf("%d requests were redirected, and tend said: %s", elsewhere.Requests(), said)
	}
}

func TestBackoff(t *testing.T) {
	p := &pump{pace: usualPace()}
	for p.attempts = 1; p.attempts < 100; p.attempts++ {
		if pause := p.backoff(os.ErrClosed); pause < p.pace.firstRetry/2 || pause > p.pace.longestRetry || p.attempts > 7 && pause < p.pace.longestRetry/2 {
			t.Fatalf("attempt %d is followed by %s", p.attempts, pause)
		}
	}
	for header, want := range map[string]time.Duration{"120": 2 * time.Minute, "99999999999": longestRetryAfter, "Fri, 01 Jan 2100 00:00:00 GMT": longestRetryAfter} {
		if got := p.backoff(failure(outbound.Answer{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {header}}}, 1)); got != want {
			t.Errorf("Retry-After: %s gives %s", header, got)
		}
	}
}

func TestBadOptionsNameTheirFlag(t *testing.T) {
	n := newNode(t)
	const local = "http://127.0.0.1:1"
	for want, options := range map[string]Options{
		"--metrics: ":                 {Metrics: "9100"},
		"go together":                 {Splunk: SplunkOptions{URL: local}},
		"--splunk-url: it must be":    {Splunk: SplunkOptions{URL: "127.0.0.1:8088", TokenFile: "t"}},
		"must not hold a user":        {Webhook: WebhookOptions{URL: "http://ada:hunter2@127.0.0.1:1"}},
		"need --webhook-url":          {Webhook: WebhookOptions{SecretFile: "s"}},
		"--dogstatsd-address: ":       {DogStatsD: DogStatsDOptions{Address: "localhost"}},
		`--dogstatsd-tag "a|b"`:       {DogStatsD: DogStatsDOptions{Address: "127.0.0.1:1", Tags: []string{"a|b"}}},
		"a datagram has room":         {DogStatsD: DogStatsDOptions{Address: "127.0.0.1:1", Tags: slices.Repeat([]string{"env:production"}, 50)}},
		"--dogstatsd-interval":        {DogStatsD: DogStatsDOptions{Address: "127.0.0.1:1"}},
		"needs --aws-credentials":     {CloudWatch: CloudWatchOptions{LogGroup: "/tend"}},
		"--cloudwatch-log-group take": {CloudWatch: CloudWatchOptions{LogGroup: "a b"}},
		"and no : or *":               {CloudWatch: CloudWatchOptions{LogGroup: "a", LogStream: "b:c"}},
		"must not start with AWS/":    {CloudWatch: CloudWatchOptions{Namespace: "AWS/EC2"}},
	} {
		if _, err := n.open(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestACursorIsSavedOnceThereIsRoomThoughNothingMoreHappens(t *testing.T) {
	if !testns.Mount(t) {
		return
	}
	n, hook := newNode(t), feedtest.NewWebhook(t)
	disk := scarcity.Disk(t, filepath.Join(n.folder, "feeds"), "size=1m")
	n.start(toWebhook(hook))
	free := scarcity.Fill(t, disk)
	n.repairs("a")
	hook.AwaitEvent(named("a"))
	n.awaitWarning("cannot save its place")
	free()
	n.awaitCalm()
	if saved, err := readCursor(filepath.Join(disk, "webhook.json")); err != nil || saved.Seq == 0 {
		t.Errorf("the cursor is %+v, %v", saved, err)
	}
}
