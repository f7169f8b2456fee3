package move

import (
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/planner"
)

func TestAPoolBacksOffUntilAMoveSaves(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	tracker := NewTracker(&planner.Planner{Clock: clock}, nil, nil, nil, "")
	tracker.pools["p"] = &poolState{RepackPolicy: planner.RepackPolicy{Interval: time.Hour}, steerable: true}
	due := func() bool { return len(tracker.allowances(map[string]int{"p": 1})) > 0 }
	for _, step := range []struct {
		outcome string
		pause   time.Duration
	}{
		{outcomeSaved, time.Hour}, {outcomeFellShort, 2 * time.Hour}, {outcomeAbandoned, 4 * time.Hour},
		{outcomeFellShort, 6 * time.Hour}, {outcomeSaved, time.Hour},
	} {
		p := tracker.begin(&progress{Record: Record{ID: "a"}, pool: "p"})
		during := due()
		tracker.end(p, step.outcome)
		clock.Step(step.pause - time.Second)
		early := due()
		clock.Step(time.Second)
		if during || early || !due() {
			t.Errorf("%+v: due in the move: %t, before the pause ends: %t, after it: %t", step, during, early, due())
		}
	}
}

func TestMovesThatKeepBeingDroppedPutOffTheSearch(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	m := &mover{Tracker: NewTracker(&planner.Planner{Clock: clock}, nil, nil, nil, "")}
	for i, wait := range []struct{ dropped, rests bool }{{true, false}, {false, false}, {true, false}, {true, true}} {
		began := clock.Now()
		clock.Step(confirmAfter)
		if m.noteWait(began, wait.dropped); m.restUntil.After(clock.Now()) != wait.rests {
			t.Errorf("wait %d: want %+v", i, wait)
		}
	}
}

func TestOnlyAWholeRecordMarksAClaimAsReplaced(t *testing.T) {
	for text, want := range map[string]bool{
		Record{ID: "a", Leaves: true}.encode(): true,
		Record{ID: "a"}.encode():               false,
		`{"leaves": true}`:                     false,
		`{"id": "a", "leaves": true, "old": "`: false,
	} {
		claim := &karpv1.NodeClaim{}
		claim.Annotations = map[string]string{Annotation: text}
		if Replaces(claim) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}
