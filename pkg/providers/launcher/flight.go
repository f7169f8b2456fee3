package launcher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/util/workqueue"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/karpenter-tenon/tenon/pkg/awsclient"
	"github.com/karpenter-tenon/tenon/pkg/model/family"
	"github.com/karpenter-tenon/tenon/pkg/model/launch"
	"github.com/karpenter-tenon/tenon/pkg/providers/instance"
	"github.com/karpenter-tenon/tenon/pkg/providers/internal/batch"
)

const (
	// One claim without an instance pauses the whole core, so a flight starts no new round after maxRounds or
	// lastRound, and is cut off at flightTimeout.
	maxRounds     = 8
	lastRound     = 15 * time.Second
	flightTimeout = 40 * time.Second
	// writers is how many records are written at once.
	writers = 32
)

// seat is a ticket's place in a flight.
type seat struct {
	ticket
	result *batch.Result[Launched]
	done   bool
}

func (s *seat) finish(launched Launched, err error) {
	*s.result, s.done = batch.Result[Launched]{Value: launched, Err: err}, true
}

func waiting(seats []*seat) []*seat {
	return slices.DeleteFunc(slices.Clone(seats), func(s *seat) bool { return s.done })
}

// fly launches for claims that have one signature and no instance. Each round is one fleet with a token of its
// own, planned around whatever the rounds before it found to be unavailable.
func (l *Launcher) fly(ctx context.Context, tickets []ticket) []batch.Result[Launched] {
	ctx, cancel := context.WithTimeout(ctx, flightTimeout)
	defer cancel()
	results := make([]batch.Result[Launched], len(tickets))
	seats := make([]*seat, len(tickets))
	for i, t := range tickets {
		seats[i] = &seat{ticket: t, result: &results[i]}
	}

	began, pauses := time.Now(), 0
	for round := 1; len(seats) > 0; round++ {
		next, err := l.round(ctx, seats)
		seats = waiting(seats)
		if next == giveUp || round == maxRounds || time.Since(began) > lastRound {
			if next == replan {
				// Giving the claim up lets its pods try other pools; holding on would stop every pool.
				err = &launch.NoOfferingError{Why: awsclient.Summary(err)}
			}
			for _, s := range seats {
				s.finish(Launched{}, err)
			}
			break
		}
		if next == pauseAndRetry && len(seats) > 0 {
			pauses++
			pause(ctx, pauses)
		}
	}
	return results
}

// round finishes the seats that get an instance or drop out. It returns what to do for the others, and why.
func (l *Launcher) round(ctx context.Context, seats []*seat) (step, error) {
	fleet, err := l.plan(ctx, merge(seats))
	if err != nil {
		return giveUp, err
	}
	if seats = l.launchCanaries(ctx, seats, fleet.Plan); len(seats) == 0 {
		return giveUp, nil
	}
	room, release := l.holdAddresses(seats[0].class, fleet.Plan, len(seats))
	defer release()
	if room == 0 {
		return pauseAndRetry, errAddressesHeld
	}
	deferred := room < len(seats)
	seats = seats[:room]
	if fleet.Templates, err = l.deps.Templates.Ensure(ctx, fleet.Plan); err != nil {
		return giveUp, err
	}
	stamp := launch.StampOf(seats[0].class)
	if seats, fleet.Token = l.writeAhead(ctx, seats, stamp); len(seats) == 0 {
		return pauseAndRetry, errAddressesHeld // which concerns only the seats that were deferred
	}
	fleet.Count = len(seats)

	reply, err := l.send(ctx, fleet, false)
	if errors.Is(err, ErrInDoubt) {
		return giveUp, err
	}
	if err != nil {
		reply.Failures = []instance.Failure{{Err: err}}
	}
	next, cause := l.learn(fleet, reply, seats[0].class, err != nil)
	if deferred && len(reply.Instances) == len(seats) {
		next, cause = replan, errAddressesHeld
	}
	for i, s := range seats {
		if i < len(reply.Instances) {
			s.finish(Launched{Instance: reply.Instances[i], Class: stamp}, nil)
		} else if awsclient.Classify(cause) == awsclient.NoSpotRole {
			l.deps.Recorder.Publish(noSpotRole(s.claim))
		}
	}
	return next, cause
}

// merge returns a ticket whose instance would suit every seat.
func merge(seats []*seat) ticket {
	t := seats[0].ticket
	claim := *t.claim
	for _, s := range seats[1:] {
		claim.Spec.Resources.Requests = resources.MaxResources(claim.Spec.Resources.Requests, s.claim.Spec.Resources.Requests)
	}
	t.claim = &claim
	return t
}

// prepare plans a fleet and creates its templates. It leaves the token and the count to the caller.
func (l *Launcher) prepare(ctx context.Context, t ticket) (fleet instance.Fleet, err error) {
	if fleet, err = l.plan(ctx, t); err == nil {
		fleet.Templates, err = l.deps.Templates.Ensure(ctx, fleet.Plan)
	}
	return fleet, err
}

// plan returns a fleet that has only its plan.
func (l *Launcher) plan(ctx context.Context, t ticket) (fleet instance.Fleet, err error) {
	req := launch.Request{
		Claim: t.claim, Class: t.class, Canary: t.canary, BestEffort: l.opts.BestEffortMinValues, Reservations: l.opts.ReservedCapacity,
		FreeAddresses: func(id string) int {
			free, _ := l.deps.Subnets.FreeAddresses(id)
			return free
		},
	}
	if req.Cluster, err = l.deps.Cluster.Facts(ctx, family.Of(&t.class.Spec)); err != nil {
		return fleet, err
	}
	if req.View, err = l.deps.Views.For(t.class); err != nil {
		return fleet, fmt.Errorf("%w: %w", ErrNoInstanceTypes, err)
	}
	if pool := t.claim.Labels[karpv1.NodePoolLabelKey]; l.deps.Overlay != nil && pool != "" {
		if req.Overlaid, err = l.deps.Overlay(pool, req.View.InstanceTypes()); err != nil {
			return fleet, fmt.Errorf("%w: %w", ErrNoInstanceTypes, err)
		}
	}
	fleet.Plan, err = launch.New(req)
	return fleet, err
}

// ErrNoInstanceTypes means that the class's instance types cannot be worked out yet.
var ErrNoInstanceTypes = errors.New("resolving instance types")

// writeAhead gives every seat a slot under a new token, and returns the seats in slot order. A seat that cannot be
// written drops out, and the rest start over, so that the fleet is no larger than the claims that wait for it.
func (l *Launcher) writeAhead(ctx context.Context, seats []*seat, stamp launch.ClassStamp) ([]*seat, string) {
	for len(seats) > 0 {
		token := string(uuid.NewUUID())
		l.calls.SetDefault(token, call{state: unsent})
		write := func(slot int) {
			record := launch.Record{Token: token, Slot: slot, Count: len(seats), Writer: l.id, Class: stamp}
			if err := l.write(ctx, &seats[slot].ticket, record); err != nil {
				seats[slot].finish(Launched{}, err)
			}
		}
		// Should we die half-way, the token's replay launches at least one instance. Slot 0 must be there to take it.
		if write(0); !seats[0].done {
			workqueue.ParallelizeUntil(context.WithoutCancel(ctx), writers, len(seats)-1, func(i int) { write(i + 1) })
		}
		written := waiting(seats)
		if len(written) == len(seats) {
			return seats, token
		}
		seats = written
	}
	return nil, ""
}

func pause(ctx context.Context, attempt int) {
	select {
	case <-ctx.Done():
	case <-time.After(awsclient.Backoff(attempt)):
	}
}

func noSpotRole(claim *karpv1.NodeClaim) events.Event {
	return events.Event{
		InvolvedObject: claim, Type: corev1.EventTypeWarning, Reason: "SpotSLRCreationFailed", DedupeValues: []string{string(claim.UID)},
		Message: "Spot needs the account's service-linked role. Create it with: aws iam create-service-linked-role --aws-service-name spot.amazonaws.com",
	}
}
