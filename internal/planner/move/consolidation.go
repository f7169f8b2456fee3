// Package move carries out the moves that package repack finds. It starts each in the core's disruption queue when the
// core's own consolidation has found nothing, and follows it to its end. See designs/repack.md.
package move

import (
	"context"
	"slices"

	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"

	"github.com/karpenter-tenon/tenon/internal/planner"
	"github.com/karpenter-tenon/tenon/internal/planner/repack"
)

// AfterConsolidation returns the core's disruption methods, with the single-node consolidation extended to make moves.
// A method of their own would have the core examine every node once more in each of its rounds.
func AfterConsolidation(methods []disruption.Method, t *Tracker) []disruption.Method {
	m := &mover{Tracker: t, searcher: repack.Searcher{Planner: t.Planner}}
	return lo.Map(methods, func(method disruption.Method, _ int) disruption.Method {
		c, is := method.(planner.Consolidation)
		switch {
		case !is || c.Reason() != karpv1.DisruptionReasonUnderutilized:
			return method
		case c.ConsolidationType() == disruption.SingleNodeConsolidationType.Name:
			m.core = c
			return extended{sparing{c, m}}
		default:
			return sparing{c, m}
		}
	})
}

// sparing keeps nodes with a high toll from one of the core's consolidations, which would evict their pods for any
// saving at all. A move may still replace them. A node that no move may replace is left to the core.
type sparing struct {
	planner.Consolidation
	mover *mover
}

func (s sparing) ComputeCommands(
	ctx context.Context, budgets map[string]int, candidates ...*disruption.Candidate,
) ([]disruption.Command, error) {
	tolls, err := s.mover.tolls(ctx, candidates)
	if err != nil {
		return nil, err
	}
	spared := func(c *disruption.Candidate, _ int) bool {
		return tolls[c.Name()] > tollForCore*c.Price && !s.mover.immovable.Has(c.Name()) &&
			repack.MayReplace(ctx, s.mover.Cluster, c.StateNode)
	}
	return s.Consolidation.ComputeCommands(ctx, budgets, lo.Reject(candidates, spared)...)
}

// extended makes moves when the consolidation has found nothing.
type extended struct{ sparing }

// SetNodePoolTotals takes what the Balanced policy weighs a disruption against.
func (e extended) SetNodePoolTotals(totals map[string]disruption.NodePoolTotals) {
	e.Consolidation.SetNodePoolTotals(totals)
	e.mover.totals = totals
}

// ComputeCommands gets the nodes that may be consolidated, and the budgets for the reason Underutilized.
func (e extended) ComputeCommands(
	ctx context.Context, budgets map[string]int, candidates ...*disruption.Candidate,
) ([]disruption.Command, error) {
	commands, err := e.sparing.ComputeCommands(ctx, budgets, candidates...)
	acts := func(c disruption.Command) bool { return c.Decision() != disruption.NoOpDecision }
	if err == nil && !slices.ContainsFunc(commands, acts) {
		// An error would make the core's other methods back off too.
		if err := e.mover.run(ctx, budgets, candidates); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "could not repack")
		}
	}
	return commands, err
}

// repacking is the method of a move's command: a consolidation, with a label of its own in the core's metrics.
type repacking struct{ disruption.Method }

func (repacking) ConsolidationType() string { return "repack" }
