package runs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const planChunk = 512 << 10

func plansOf(run int) string { return fmt.Sprintf("%s%010d/", plansPrefix, run) }

// storePlan names a plan by its content, so that two coordinators cannot mix up their chunks.
func (s *Service) storePlan(ctx context.Context, plan *deploy.FleetPlan) (name string, err error) {
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return "", err
	}
	packed := packer.EncodeAll(encode(plan), nil)
	name = fmt.Sprintf("%.12x", sha256.Sum256(packed))
	for i, chunk := range slices.Collect(slices.Chunk(packed, planChunk)) {
		if _, err := s.store.Commit(ctx, nil, fleet.Write{Key: fmt.Sprintf("%s%s/%04d", plansOf(plan.Run), name, i), Value: chunk}); err != nil {
			return "", err
		}
	}
	return name, nil
}

// Plan gives the groups with the most nodes first.
func (s *Service) Plan(ctx context.Context, id int, withEffects bool) (plan deploy.FleetPlan, err error) {
	run, err := s.record(ctx, id)
	switch {
	case err != nil:
		return plan, err
	case run.Plan == "" && run.State.Ended():
		return plan, fmt.Errorf("%w: run %d ended without a plan", deploy.ErrNotFound, id)
	case run.Plan == "":
		return plan, conflict("run %d has no plan yet", id)
	}
	chunks, err := s.store.List(ctx, plansOf(id)+run.Plan+"/")
	if err != nil {
		return plan, err
	}
	if len(chunks) == 0 {
		return plan, fmt.Errorf("%w: the plan of run %d is no longer kept", deploy.ErrNotFound, id)
	}
	var packed bytes.Buffer
	for _, chunk := range chunks {
		packed.Write(chunk.Value)
	}
	unpacked, err := zstd.NewReader(&packed, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return plan, err
	}
	defer unpacked.Close()
	if err := json.NewDecoder(unpacked).Decode(&plan); err != nil {
		return plan, fmt.Errorf("reading the plan of run %d: %w", id, err)
	}
	if !withEffects {
		plan.Groups = withoutEffects(plan.Groups)
	}
	slices.SortStableFunc(plan.Groups, func(a, b deploy.PlanGroup) int { return len(b.Nodes) - len(a.Nodes) })
	return plan, nil
}

func withoutEffects(groups []deploy.PlanGroup) []deploy.PlanGroup {
	merged, places := []deploy.PlanGroup{}, map[[sha256.Size]byte]int{}
	for _, group := range groups {
		group.Effects, group.OmittedEffects = nil, 0
		sum, _ := digest(group.NodePlan)
		if at, known := places[sum]; known {
			merged[at].Nodes = append(merged[at].Nodes, group.Nodes...)
		} else {
			places[sum], merged = len(merged), append(merged, group)
		}
	}
	for _, group := range merged {
		slices.Sort(group.Nodes)
	}
	return merged
}
