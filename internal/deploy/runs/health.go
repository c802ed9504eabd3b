package runs

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tend/internal/model/deploy"
	"tend/resource"
)

// mark stands for a trouble in a baseline. It is short, so that those of a thousand ailing nodes fit in one record.
func mark(trouble deploy.Trouble) string {
	sum := sha256.Sum256([]byte(trouble.Key))
	return hex.EncodeToString(sum[:3]) + " "
}

func baselineOf(names []string, nodes map[string]follower) map[string]string {
	baseline := map[string]string{}
	for _, name := range names {
		for _, trouble := range nodes[name].report.Troubles {
			baseline[name] += mark(trouble)
		}
	}
	return baseline
}

// bystanders are the live nodes that are in no wave: they gave no plan, were offline, or have joined since.
func (d *decider) bystanders() []string {
	others := maps.Clone(d.seen.nodes)
	for _, name := range nodesOf(d.run.Waves) {
		delete(others, name)
	}
	maps.DeleteFunc(others, func(_ string, node follower) bool { return !node.alive })
	return slices.Sorted(maps.Keys(others))
}

// extendBaseline takes in each bystander once it has settled on the stable release. One with no troubles gets an empty entry.
func (d *decider) extendBaseline() {
	extended := map[string]string{}
	for _, name := range d.bystanders() {
		_, known := d.run.Progress.Baseline[name]
		if report := d.seen.nodes[name].report; !known && report.Settled && report.Run == d.env.Stable.Run {
			extended[name] = baselineOf([]string{name}, d.seen.nodes)[name]
		}
	}
	if len(extended) > 0 {
		maps.Copy(extended, d.run.Progress.Baseline)
		d.run.Progress.Baseline = extended
	}
}

// findings has the first of each sort.
type findings struct {
	// fault ends the rollout, and doubt holds it.
	fault, doubt string
	// delay holds it too, but is only to be expected for a while.
	delay string
	// worry gives the doubt in words that stay the same while it lasts.
	worry string
	// objector is a node that waits for a soft-mandatory policy to be overridden.
	objector string
	// pause holds the rollout for as long as it lasts. A node that changes nothing would pass any revision.
	pause string
}

// examine looks at every node of the environment, whether or not it has been admitted.
func (d *decider) examine() (found findings) {
	started := d.run.started()
	current := started[len(started)-1].State
	for _, wave := range d.run.Waves {
		for _, name := range wave.Nodes {
			node, present := d.seen.nodes[name]
			switch {
			case wave.State == waiting:
				if node.alive {
					d.examineTroubles(&found, name, wave.State, current)
				}
			case !present && wave.State == passed:
			case !present:
				found.fault = cmp.Or(found.fault, name+" left the environment, or stopped following deploys, during its wave")
			case node.report.Refusal != nil && node.report.Refusal.Run == d.run.ID:
				d.examineRefusal(&found, name, *node.report.Refusal)
			case !node.alive:
				// It may have been cut off by the revision before it could say that it had taken it.
				silent := name + " has gone silent"
				found.doubt, found.worry = cmp.Or(found.doubt, silent), cmp.Or(found.worry, silent)
				if d.lasted(d.pace.silence, timer{what: "silence", node: name}) {
					found.fault = cmp.Or(found.fault, fmt.Sprintf("%s has been silent for %s since it was given the revision", name, d.pace.silence))
				}
			case node.report.Run != d.run.ID:
				found.delay = cmp.Or(found.delay, name+" has not taken the revision")
			case !node.report.Settled:
				found.delay = cmp.Or(found.delay, name+" has not settled")
			default:
				if pause := node.pause(); pause != "" && wave.State != passed {
					found.pause = cmp.Or(found.pause, name+": "+pause)
				}
				d.examineTroubles(&found, name, wave.State, current)
			}
		}
	}
	for _, name := range d.bystanders() {
		if _, known := d.run.Progress.Baseline[name]; known {
			// It may have just started, so its probes get some patience even during a bake.
			d.examineTroubles(&found, name, waiting, converging)
		}
	}
	return found
}

func (d *decider) examineRefusal(found *findings, name string, refusal deploy.Refusal) {
	switch level := d.seen.policies.levels[refusal.Policy]; {
	case refusal.Policy == "" || level == deploy.HardMandatory:
		found.fault = cmp.Or(found.fault, name+" refused the revision: "+refusal.Reason)
	case level == deploy.SoftMandatory && d.run.Progress.Overrides[refusal.Policy] == "":
		found.objector = cmp.Or(found.objector, name)
	default:
		// The policy has been overridden, removed or made advisory, so the node will try again.
		found.delay = cmp.Or(found.delay, name+" has not taken the revision")
	}
}

// pause says what keeps a node from making its changes, if anything does.
func (f follower) pause() string {
	if at := slices.IndexFunc(f.report.Troubles, func(t deploy.Trouble) bool { return t.Paused }); at >= 0 && f.report.Paused == "" {
		return about(f.report.Troubles[at].Resource, cmp.Or(f.report.Troubles[at].Message, "paused"))
	}
	return f.report.Paused
}

func (d *decider) isNew(name string, trouble deploy.Trouble) bool {
	return !trouble.Old && !strings.Contains(d.run.Progress.Baseline[name], mark(trouble))
}

// examineTroubles takes the state of the node's own wave, and that of the latest.
func (d *decider) examineTroubles(found *findings, name, own, current string) {
	report := d.seen.nodes[name].report
	// What depends on a service that is still starting gets as long as its probe.
	warming := own == converging && slices.ContainsFunc(report.Troubles, func(t deploy.Trouble) bool { return t.Probe && d.isNew(name, t) })
	for _, trouble := range report.Troubles {
		if own == waiting && !trouble.Probe || trouble.Paused || !d.isNew(name, trouble) {
			continue
		}
		text := name + ": " + about(trouble.Resource, trouble.Message)
		if trouble.Waiting && !trouble.Probe {
			found.delay = cmp.Or(found.delay, text)
			continue
		}
		// While a wave converges its services restart, which probes on other nodes may notice too.
		limit := patience
		if warming {
			limit = d.pace.warmUp
		} else if trouble.Probe && current == baking && report.Settled {
			limit = 0
		}
		if d.lasted(limit, timer{what: "trouble", node: name, specific: fmt.Sprint(warming, trouble.Key)}) {
			found.fault = cmp.Or(found.fault, text)
		}
		found.doubt = cmp.Or(found.doubt, text)
		found.worry = cmp.Or(found.worry, name+": "+about(trouble.Resource, "failing; waiting to see whether it recovers"))
	}
}

func about(id resource.ID, message string) string {
	if id == (resource.ID{}) {
		return message
	}
	return id.String() + ": " + message
}
