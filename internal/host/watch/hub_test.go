package watch

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"tend/resource"
)

type scenario struct {
	name, setup string
	watch       resource.Watch
	steps       []string
}

func scenarios() []scenario {
	return []scenario{
		{"a file", "", resource.Watch{Path: "f"}, []string{
			"echo 1 >f", "echo 2 >>f", "chmod 600 f", "echo 3 >new; mv new f", "echo 4 >f", "rm f", "mkdir f", "chmod 700 f"}},
		{"ancestors come and go", "", resource.Watch{Path: "a/b/c/f"}, []string{
			"mkdir -p a/b/c; echo 1 >a/b/c/f", "mv a z", "mv z a", "echo 2 >a/b/c/f", "rm -r a; touch a",
			"rm a; mkdir -p a/b/c; echo 3 >a/b/c/f", "cp -r a/b n; echo 4 >n/c/f; mv a/b old; mv n a/b", "echo 5 >a/b/c/f"}},
		{"a link on the way", "mkdir x y; echo x >x/f; echo y >y/f; ln -s x l", resource.Watch{Path: "l/f"}, []string{
			"echo 1 >x/f", "ln -sfn y l", "echo 2 >y/f", "mv y z", "mv x y", `ln -sfn "$PWD/z/" l`, "echo 3 >z/f"}},
		{"a chain of links", "mkdir d e; echo 0 >e/f; ln -s ../e/f d/m; ln -s d/../d/./m l", resource.Watch{Path: "l", Follow: true}, []string{
			"echo 1 >e/f", "ln -sfn g d/m", "echo 2 >d/g", "mv d gone", "mv gone d"}},
		{"a loop of links", "ln -s a b; ln -s b a", resource.Watch{Path: "a", Follow: true}, []string{
			"rm b; echo 1 >b", "rm b; ln -s a b", "echo 2 >c; ln -sfn c b", "echo 3 >c"}},
		{"a Kubernetes volume", "mkdir ..1; echo 1 >..1/key; ln -s ..1 ..data; ln -s ..data/key key", resource.Watch{Path: "key", Follow: true}, []string{
			"mkdir ..2; echo 2 >..2/key; ln -s ..2 ..tmp; mv -T ..tmp ..data; rm -r ..1",
			"mkdir ..3; echo 3 >..3/key; ln -s ..3 ..tmp; mv -T ..tmp ..data", "echo 4 >..3/key"}},
		{"children", "", resource.Watch{Path: "d", Scope: resource.Children}, []string{
			"mkdir d", "echo 1 >d/f", "echo 2 >d/f", "mkdir d/s", "chmod 700 d/s", "mv d/f d/g", "rm -r d; mkdir d", "touch d/h"}},
		{"a tree", "mkdir -p d/a/b o/p/q", resource.Watch{Path: "d", Scope: resource.Tree}, []string{
			"echo 1 >d/a/b/f", "mkdir -p d/x/y/z; echo 1 >d/x/y/z/f", "echo 2 >d/x/y/z/f", "mv o d/a/o", "touch d/a/o/p/q/f",
			"mv d/a d/c", "echo 3 >d/c/o/p/q/f", "rm -r d/c"}},
		{"a tree behind a link", "mkdir -p x/s y/s; ln -s x l", resource.Watch{Path: "l", Scope: resource.Tree, Follow: true}, []string{
			"touch x/s/f", "ln -sfn y l", "touch y/s/g"}},
	}
}

func runScenarios(t *testing.T) {
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			r := newRig(t)
			r.sh(s.setup)
			v := r.view(s.watch)
			r.follows(v, s.steps...)
			v.Close()
			r.awaitEmpty()
		})
	}
}

func (r *rig) awaitEmpty() {
	r.Helper()
	r.await("the hub to hold nothing", func() bool {
		stats := r.Stats()
		r.mu.Lock()
		defer r.mu.Unlock()
		return stats.Watches+stats.Polled+stats.Subscriptions == 0 && r.trie.root.facts == nil
	})
}

func TestChangesAreSeen(t *testing.T) { runScenarios(t) }

func TestWhatIsOutOfScopeIsQuiet(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir -p d/sub out; echo >d/f; ln -s ../out d/link")
	tree := r.count(resource.Watch{Path: "d", Scope: resource.Tree})
	r.expectNone(tree, "touch out/f sibling")
	r.expectNone(r.count(resource.Watch{Path: "d"}), "echo >d/f; mkdir d/new; rmdir d/new")
	r.expectNone(r.count(resource.Watch{Path: "d", Scope: resource.Children}), "touch d/sub/f")
	r.expectNone(r.count(resource.Watch{Path: "d/link"}), "chmod 700 out")
	r.expectNone(r.count(resource.Watch{Path: "d/f"}), "touch d/other d; cat d/f")
	r.expectNone(tree, "cat d/f; ls -R d")
	r.expect(tree, "mv d/sub out/sub")
	r.expectNone(tree, "touch out/sub/g")
	tree.Close()
	r.expectNone(tree, "touch d/f")
}

func TestAnAncestorsPermissionsAreNews(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir -p a/b")
	r.expect(r.count(resource.Watch{Path: "a/b/f"}), "chmod 700 a")
}

func TestOneDirectoryByTwoPaths(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir d; ln -s d l")
	direct, linked := r.view(resource.Watch{Path: "d/f"}), r.view(resource.Watch{Path: "l/f"})
	r.follows(direct, "echo 1 >d/f")
	r.follows(linked, "echo 2 >d/f")
	direct.Close()
	r.follows(linked, "echo 3 >d/f")
}

func TestWatchesAreRearmedBeforeNotifying(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir -p new/b")
	watches := make(chan int, 100)
	r.Subscribe([]resource.Watch{{Path: r.path("a/b/f")}}, func() { watches <- r.Stats().Watches })
	before := r.Stats().Watches
	r.sh("mv new a")
	if got := <-watches; got != before+2 {
		t.Errorf("%d watches at the notification, want %d", got, before+2)
	}
}

func TestOverflowNotifiesEveryoneAndRearms(t *testing.T) {
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	must(t, err)
	queue, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if queue > 1<<17 {
		t.Skip("the event queue is too long to fill")
	}
	r := newRig(t)
	r.sh("mkdir d; touch 0 1")
	bystander, moved := r.count(resource.Watch{Path: "quiet"}), r.view(resource.Watch{Path: "d/f"})

	r.mu.Lock()
	for i := range queue + 5000 {
		_ = os.Chmod(r.path(strconv.Itoa(i%2)), 0o600)
	}
	r.mu.Unlock()
	r.sh("mv d old; mkdir d; echo 1 >d/f")

	r.await("the overflow", func() bool { return r.Stats().Overflows > 0 && bystander.Load() > 0 && moved.isCurrent() })
	r.follows(moved, "echo 2 >d/f")
	if !strings.Contains(r.logs.String(), "fs.inotify.max_queued_events") {
		t.Errorf("the log does not name the sysctl:\n%s", r.logs)
	}
}

type usage struct {
	descriptors, goroutines int
	heap                    int64
}

func measure(t testing.TB) usage {
	descriptors, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return usage{len(descriptors), runtime.NumGoroutine(), int64(memory.HeapAlloc)}
}

func TestNothingGrowsOverManyRounds(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir -p d/a/b; ln -s d l")
	round := func(i int) {
		r.Subscribe([]resource.Watch{
			{Path: r.path(fmt.Sprintf("l/a/%d", i))},
			{Path: r.path("l"), Scope: resource.Tree, Follow: true},
			{Feed: Mounts{}, Topic: strconv.Itoa(i)},
		}, func() {}).Close()
	}
	r.count(resource.Watch{Path: "kept"})
	round(0)
	before, stats := measure(t), r.Stats()
	for i := range 3000 {
		round(i)
	}
	after := measure(t)
	if after.descriptors > before.descriptors || after.goroutines > before.goroutines || after.heap > before.heap+100<<10 {
		t.Errorf("usage went from %+v to %+v", before, after)
	}
	if now := r.Stats(); now.Watches != stats.Watches || now.Subscriptions != 1 {
		t.Errorf("stats went from %+v to %+v", stats, now)
	}
}

func TestManyFilesAreCheap(t *testing.T) {
	const folders, files, mostBytesEach = 1000, 100_000, 400
	r := newRig(t)
	for i := range folders {
		must(t, os.Mkdir(r.path(strconv.Itoa(i)), 0o700))
	}
	paths := make([]string, files)
	for i := range paths {
		paths[i] = fmt.Sprintf("%s/%d/%d", r.dir, i%folders, i)
	}
	r.count(resource.Watch{Path: "first"})
	before, watches := measure(t), r.Stats().Watches
	for _, path := range paths {
		r.Subscribe([]resource.Watch{{Path: path}}, func() {})
	}
	after := measure(t)
	each := (after.heap - before.heap) / int64(len(paths))
	runtime.KeepAlive(paths)
	t.Logf("%d bytes a subscription", each)
	if after.descriptors > before.descriptors || after.goroutines > before.goroutines || each > mostBytesEach {
		t.Errorf("usage went from %+v to %+v", before, after)
	}
	if added := r.Stats().Watches - watches; added != folders {
		t.Errorf("%d watches for %d folders", added, folders)
	}
}

func TestClosing(t *testing.T) {
	r := newRig(t)
	var none *Subscription
	none.Close()

	var self *Subscription
	var assigned sync.Mutex
	assigned.Lock()
	self = r.Subscribe([]resource.Watch{{Path: r.path("f")}}, func() {
		assigned.Lock()
		defer assigned.Unlock()
		self.Close()
	})
	assigned.Unlock()
	r.sh("touch f")
	r.awaitEmpty()

	early := r.count(resource.Watch{Path: "f"})
	r.Close()
	early.Close()
	r.count(resource.Watch{Path: "f", Feed: Mounts{}}).Close()
	if stats := r.Stats(); stats.Watches+stats.Feeds != 0 {
		t.Errorf("a closed hub holds %+v", stats)
	}
}

func BenchmarkWriteToNotify(b *testing.B) {
	r := newRig(b)
	file, err := os.Create(r.path("f"))
	must(b, err)
	defer file.Close()
	notified := newSignal()
	r.Subscribe([]resource.Watch{{Path: file.Name()}}, notified.raise)
	for b.Loop() {
		_, err := file.WriteAt([]byte("x"), 0)
		must(b, err)
		<-notified
	}
}

func BenchmarkSubscribe(b *testing.B) {
	r := newRig(b)
	r.count(resource.Watch{Path: "kept"})
	watches := []resource.Watch{{Path: r.path("f")}}
	for b.Loop() {
		r.Subscribe(watches, func() {}).Close()
	}
}
