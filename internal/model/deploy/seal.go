package deploy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"
)

const (
	mostPlanBytes   = 8 << 20
	mostSealedBytes = 900 << 10
	// mostPlanCommas bounds the items of a plan, each of which takes far more room once it is decoded.
	mostPlanCommas = 500_000
)

// ErrOtherRecipient is for a plan that answers another request.
var ErrOtherRecipient = errors.New("the plan is for another recipient")

// SealPlan gives a plan as JSON, compressed with zstd and encrypted with age.
// It leaves out effects, and then edits, until the plan fits in one key.
func SealPlan(plan NodePlan, recipient string) ([]byte, error) {
	key, err := age.ParseX25519Recipient(recipient)
	if err != nil {
		return nil, err
	}
	for {
		text, err := json.Marshal(plan)
		if err != nil {
			return nil, err
		}
		if planFits(text) {
			if sealed, err := seal(text, key); err != nil || len(sealed) <= mostSealedBytes {
				return sealed, err
			}
		}
		switch {
		case len(plan.Effects) > 0:
			plan.Effects, plan.OmittedEffects = halve(plan.Effects, plan.OmittedEffects)
		case len(plan.Edits) > 0:
			plan.Edits, plan.Omitted = halve(plan.Edits, plan.Omitted)
		default:
			return nil, errors.New("the plan is too large, even without its edits and effects")
		}
	}
}

func halve[T any](items []T, omitted int) ([]T, int) {
	kept := len(items) / 2
	return items[:kept], omitted + len(items) - kept
}

func planFits(text []byte) bool {
	return len(text) <= mostPlanBytes && bytes.Count(text, []byte(",")) <= mostPlanCommas
}

func seal(text []byte, key age.Recipient) ([]byte, error) {
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return nil, err
	}
	var sealed bytes.Buffer
	out, err := age.Encrypt(&sealed, key)
	if err != nil {
		return nil, err
	}
	_, err = out.Write(packer.EncodeAll(text, nil))
	err = errors.Join(err, out.Close())
	return sealed.Bytes(), err
}

// OpenPlan undoes SealPlan, for bytes that may be anything.
func OpenPlan(sealed []byte, identity age.Identity) (NodePlan, error) {
	packed, err := age.Decrypt(bytes.NewReader(sealed), identity)
	if err != nil {
		return NodePlan{}, fmt.Errorf("%w: %w", ErrOtherRecipient, err)
	}
	unpacked, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*mostPlanBytes))
	if err != nil {
		return NodePlan{}, err
	}
	defer unpacked.Close()
	text, err := io.ReadAll(io.LimitReader(unpacked, mostPlanBytes+1))
	if err != nil {
		return NodePlan{}, err
	}
	if !planFits(text) {
		return NodePlan{}, fmt.Errorf("it is larger than %d MiB, or has more than %d items", mostPlanBytes>>20, mostPlanCommas)
	}
	var plan NodePlan
	if err := json.Unmarshal(text, &plan); err != nil {
		return NodePlan{}, err
	}
	if plan.Version != Version {
		return NodePlan{}, fmt.Errorf("it has version %d, and this voter reads %d", plan.Version, Version)
	}
	return plan, nil
}
