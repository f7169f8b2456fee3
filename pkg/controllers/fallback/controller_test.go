package fallback_test

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/karpenter-tenon/tenon/pkg/controllers/fallback"
	"github.com/karpenter-tenon/tenon/pkg/providers/availability"
)

func TestOnlyANewBlockWakesTheProvisioner(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	pools := availability.New(clock)
	var woken []types.UID
	c := fallback.New(func(claim types.UID) { woken = append(woken, claim) }, pools.Blocks, clock)
	deleted := func(claim types.UID) {
		if _, err := c.Reconcile(t.Context(), claim); err != nil {
			t.Fatal(err)
		}
	}

	deleted("before any block")
	pools.Interrupted("m5.large", "us-east-1a")
	deleted("first")
	deleted("second")
	clock.Step(10 * time.Second)
	deleted("with nothing learnt")
	if want := []types.UID{"first", "second"}; !slices.Equal(woken, want) {
		t.Errorf("woken for %q, want %q", woken, want)
	}
}
