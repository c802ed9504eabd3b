package sched

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"tend/resource"
)

const modelNodes = 10

// model follows a scheduler through random events, and knows on its own what is owed.
type model struct {
	t      *testing.T
	random *rand.Rand
	s      *Scheduler

	tasks map[int]Task
	// edges go from a lower number to a higher, so there is no cycle.
	edges map[[2]int]bool
	runs  []*Run
	// running maps a node to the task that it started with.
	running map[int]Task

	mustRun, mustRefresh, failed, stored map[int]bool
}

func nodeID(n int) resource.ID { return id(strconv.Itoa(n)) }

func number(of resource.ID) int {
	n, _ := strconv.Atoi(of.Name)
	return n
}

func TestRandomEventsKeepOrderAndLoseNothing(t *testing.T) {
	for seed := range uint64(1000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := &model{
				t: t, random: rand.New(rand.NewPCG(seed, 0)), s: New(Limits{Quick: 2, Slow: 1, Urgent: 2}),
				tasks: map[int]Task{}, edges: map[[2]int]bool{}, running: map[int]Task{},
				mustRun: map[int]bool{}, mustRefresh: map[int]bool{}, failed: map[int]bool{}, stored: map[int]bool{},
			}
			for range 150 {
				for range 1 + m.random.IntN(3) {
					m.randomEvent()
				}
				m.dispatch()
			}
			m.settle()
		})
	}
}

func (m *model) randomEvent() {
	a, b := m.random.IntN(modelNodes), m.random.IntN(modelNodes)
	a, b = min(a, b), max(a, b)
	_, hasA := m.tasks[a]
	_, hasB := m.tasks[b]
	switch choice := m.random.IntN(20); {
	case choice < 3:
		m.put(m.random.IntN(modelNodes))
	case choice < 4 && hasB:
		m.remove(b)
	case choice < 8 && hasA && hasB && a != b:
		m.edges[[2]int{a, b}] = m.random.IntN(2) == 0
		m.s.Link(nodeID(a), nodeID(b), m.edges[[2]int{a, b}])
	case choice < 9:
		delete(m.edges, [2]int{a, b})
		m.s.Unlink(nodeID(a), nodeID(b))
	case choice < 12 && hasB:
		m.mustRun[b] = true
		m.s.Notice(nodeID(b))
	case choice < 13:
		m.s.Advance(m.s.now + time.Duration(m.random.IntN(800))*time.Millisecond)
	case len(m.runs) > 0:
		m.finish(m.random.IntN(len(m.runs)), true)
	}
}

func (m *model) put(n int) {
	task := Task{Refreshable: true, Retries: -1, Slow: m.random.IntN(4) == 0}
	task.Urgent = m.random.IntN(6) == 0
	switch m.random.IntN(7) {
	case 0:
		task.Lock, task.LockCount = "x", 1
	case 1:
		task.Batch = resource.Batch{Key: "limited", Limit: 2}
	case 2:
		task.Batch = resource.Batch{Key: "whole", Whole: true}
	case 3:
		task.Debounce = 300 * time.Millisecond
	case 4:
		task.Batch, task.Lock, task.LockCount = resource.Batch{Key: "single"}, "x", 1
	}
	_, existed := m.tasks[n]
	m.tasks[n], m.mustRun[n], m.failed[n] = task, true, false
	m.s.Put(nodeID(n), task, true)
	m.takeMarks()
	if !existed && m.stored[n] {
		m.s.Refresh(nodeID(n))
	}
}

func (m *model) remove(n int) {
	for ends := range m.edges {
		if ends[0] == n || ends[1] == n {
			delete(m.edges, ends)
		}
	}
	delete(m.tasks, n)
	delete(m.mustRun, n)
	m.s.Remove(nodeID(n))
}

func (m *model) finish(index int, mayChange bool) {
	run := m.runs[index]
	m.runs = slices.Delete(m.runs, index, index+1)
	results := make([]Result, len(run.Items))
	for i, item := range run.Items {
		n := number(item.ID)
		delete(m.running, n)
		results[i] = Result{Changed: mayChange && m.random.IntN(2) == 0, Failed: mayChange && m.random.IntN(6) == 0}
		m.failed[n] = results[i].Failed && !m.mustRun[n]
		if results[i].Failed && item.Refresh {
			m.mustRefresh[n] = true
		}
		for ends, refreshes := range m.edges {
			if results[i].Changed && refreshes && ends[0] == n {
				m.mustRefresh[ends[1]] = true
			}
		}
	}
	m.s.Finish(run, results)
}

func (m *model) takeMarks() {
	for _, mark := range m.s.Marks() {
		m.stored[number(mark.ID)] = mark.Pending
	}
}

func (m *model) dispatch() {
	runs := m.s.Dispatch()
	m.takeMarks()
	for _, run := range runs {
		for _, item := range run.Items {
			m.started(item)
		}
	}
	for _, run := range runs {
		for _, item := range run.Items {
			if n := number(item.ID); !m.tasks[n].Urgent {
				m.requireSettledAncestors(n, n)
			}
		}
	}
	m.runs = append(m.runs, runs...)
	for n, owed := range m.mustRefresh {
		if owed && !m.stored[n] {
			m.t.Fatalf("a crash would lose the refresh of %d", n)
		}
	}
}

func (m *model) started(item Item) {
	n := number(item.ID)
	for other, task := range m.running {
		if other == n || task.Lock != "" && task.Lock == m.tasks[n].Lock && !task.Urgent && !m.tasks[n].Urgent {
			m.t.Fatalf("%d started while %d was running", n, other)
		}
	}
	if m.mustRefresh[n] && !item.Refresh {
		m.t.Fatalf("%d ran without its refresh", n)
	}
	m.running[n], m.mustRun[n], m.mustRefresh[n] = m.tasks[n], false, false
}

func (m *model) requireSettledAncestors(started, n int) {
	for ends := range m.edges {
		if ancestor := ends[0]; ends[1] == n {
			_, running := m.running[ancestor]
			deferred := m.s.graph.Node(nodeID(ancestor)).Value.deferred
			if running || m.failed[ancestor] || m.mustRun[ancestor] && !deferred || m.mustRefresh[ancestor] {
				m.t.Fatalf("%d started before its ancestor %d had settled", started, ancestor)
			}
			m.requireSettledAncestors(started, ancestor)
		}
	}
}

// settle lets every run succeed, after which nothing may be left owed.
func (m *model) settle() {
	for range 200 {
		if len(m.runs) > 0 {
			m.finish(0, false)
		}
		m.s.Advance(m.s.now + time.Minute)
		m.dispatch()
	}
	for n := range m.tasks {
		if m.mustRun[n] || m.mustRefresh[n] || m.stored[n] {
			m.t.Errorf("%d is left with run=%v refresh=%v mark=%v", n, m.mustRun[n], m.mustRefresh[n], m.stored[n])
		}
	}
	if !m.s.Converged() || len(m.s.locks)+len(m.s.promised)+len(m.s.timers) > 0 {
		m.t.Errorf("not at rest: %+v", m.s)
	}
}

func TestALoneRepairDoesNotVisitItsDescendants(t *testing.T) {
	s := New(Limits{Quick: 1})
	for n := range 100 {
		if s.Put(nodeID(n), Task{}, true); n > 0 {
			s.Link(nodeID(n-1), nodeID(n), false)
		}
	}
	for runs := s.Dispatch(); len(runs) > 0; runs = s.Dispatch() {
		s.Finish(runs[0], []Result{{}})
	}
	s.Notice(nodeID(0))
	if runs := s.Dispatch(); len(runs) != 1 || s.blocking != 0 {
		t.Errorf("got %d runs and %d nodes marked as blocking, want 1 and 0", len(runs), s.blocking)
	}
}
