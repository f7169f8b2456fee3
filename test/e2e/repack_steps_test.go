package e2e_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/gate"
	"github.com/karpenter-tenon/tenon/internal/planner/move"
	"github.com/karpenter-tenon/tenon/internal/sandbox/process"
	"github.com/karpenter-tenon/tenon/test/harness"
)

var repackSteps = flag.Bool("repack-steps", false, "run TestRepackAtEachStep, which takes some minutes")

// stepping is a pool whose new nodes stay closed until the test opens them, which holds a move at a known step.
type stepping struct {
	*packed
	webhook *process.Process
	old     karpv1.NodeClaim
}

// TestRepackAtEachStep upsets a move at each of its steps. The cases take turns, since they kill what they share.
func TestRepackAtEachStep(t *testing.T) {
	if !*repackSteps {
		t.Skip("run it with `make test-repack`")
	}
	t.Parallel()
	h := harness.Start(t, harness.Options{Controller: repackingController()})
	for _, c := range []struct {
		name string
		run  func(stepping)
	}{
		{"quiet", quietUntilABudgetOpens},
		{"confirm", moveIsCheckedAgain},
		{"launch", controllerDiesWhileNodesStart},
		{"drain", controllerDiesInTheDrain},
		{"webhook", webhookDiesInAMove},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := stepping{packed: tightPool(t, h, c.name), webhook: h.For(t).StartWebhook()}
			defer func() {
				h.Controller = s.Controller
				s.webhook.Kill()
			}()
			s.keepNewNodesClosed()
			s.start()
			s.openUntilPodsRun()
			s.old = s.claims()[0]
			c.run(s)
			s.Update(s.class, func() { s.class.Spec.Tenon.Packing.Repack = nil })
		})
	}
}

func (s stepping) searches() float64 {
	return s.Controller.Metrics().Sum("tenon_repack_searches_total")
}

func (s stepping) waitSearchAfter(searches float64) {
	s.t.Helper()
	s.Eventually("a search", func() error { return harness.Check(s.searches() > searches, "there has been none") })
}

// waitRounds waits until the core's disruption loop has come to the end of so many more rounds.
func (s stepping) waitRounds(n float64) {
	s.t.Helper()
	rounds := func() float64 {
		return s.Controller.Metrics().Sum("controller_runtime_reconcile_total", "controller=disruption")
	}
	until := rounds() + n
	s.Eventually("the disruption loop", func() error { return harness.Check(rounds() >= until, "it is slow") })
}

// beginMove returns when the move's five nodes have joined, and are still closed.
func (s stepping) beginMove() {
	s.t.Helper()
	s.turnOnRepack()
	s.waitEvent("Repacking", "1 node")
	s.Eventually("the new nodes", func() error {
		joined := lo.CountBy(s.claims(), func(claim karpv1.NodeClaim) bool { return claim.Status.NodeName != "" })
		return harness.Check(joined == 6, "the pool has %d nodes", joined)
	})
}

// finishMove opens nodes until the move has been judged and all pods run.
func (s stepping) finishMove() {
	s.t.Helper()
	s.Eventually("the end of the move", func() error {
		s.openUntilPodsRun()
		return harness.Check(len(s.said("Repacked", "RepackFellShort")) > 0, "it goes on")
	})
	s.WaitGone(&s.old)
	s.waitRunning()
}

func quietUntilABudgetOpens(s stepping) {
	s.Update(s.pool, func() { s.forbid(karpv1.DisruptionReasonUnderutilized) })
	s.repackEvery(0)
	s.WaitCondition(&s.old, karpv1.ConditionTypeConsolidatable, "True")
	s.waitRounds(3)
	s.wantTotals(0, 1)

	s.Update(s.pool, func() { s.pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "100%"}} })
	s.finishMove()
	s.Eventually("three rounds without a search", func() error {
		before := s.searches()
		s.waitRounds(3)
		return harness.Check(s.searches() == before, "the searches go on")
	})
	s.wantTotals(15, 6)
}

func moveIsCheckedAgain(s stepping) {
	before := s.searches()
	s.turnOnRepack()
	s.waitSearchAfter(before)
	budget := s.limitEvictions(0)
	s.waitRounds(2)
	s.wantTotals(0, 1)

	// A controller that dies in the wait has written nothing, and the next finds the move again.
	before = s.searches()
	s.Delete(budget)
	s.waitSearchAfter(before)
	s.restart(repackingController())
	s.waitEvent("Repacking", "1 node")
	s.finishMove()
	s.wantTotals(15, 6)
}

func controllerDiesWhileNodesStart(s stepping) {
	s.beginMove()
	s.restart(repackingController())
	s.waitEvent("RepackAbandoned", "1 node")
	s.waitTypes("m5.12xlarge")
	s.Eventually("the old node to be open again", func() error {
		claim := s.claims()[0]
		node, _ := lo.Find(s.Nodes(), func(n corev1.Node) bool { return n.Name == claim.Status.NodeName })
		return harness.Check(len(node.Spec.Taints) == 0 && !move.Replaces(&claim),
			"it has %v and %v", node.Spec.Taints, claim.Annotations)
	})
	s.wantTotals(0, 6)
}

func controllerDiesInTheDrain(s stepping) {
	s.beginMove()
	budget := s.limitEvictions(0)
	s.Eventually("the pods that no budget holds to have moved", func() error {
		s.openUntilPodsRun()
		moved := lo.CountBy(s.Pods(s.apps[0]), func(pod corev1.Pod) bool {
			return harness.PodReady(pod) && pod.Spec.NodeName != s.old.Status.NodeName
		})
		return harness.Check(moved == 3, "%d have", moved)
	})
	s.wantTotals(3, 6)

	s.Controller.Kill()
	s.Delete(&s.Pods(s.apps[1])[0])
	gated := func() bool { return slices.ContainsFunc(s.pods(), func(pod corev1.Pod) bool { return gate.Has(&pod) }) }
	s.Eventually("a gated pod", func() error { return harness.Check(gated(), "there is none") })
	s.Within(time.Minute, "the webhook to remove the gate", func() error { return harness.Check(!gated(), "it stays") })

	// The next controller takes the move up, and steers the other pods.
	s.Controller = s.StartController(repackingController())
	s.waitRounds(3) // in which the core would remove the nodes that wait empty
	s.Delete(budget)
	s.finishMove()
	s.waitEvent("Repacked", "saves $0.576")
	s.wantTotals(15, 6)
	if steered := s.Controller.Metrics().Sum("tenon_steering_nominations_total"); steered == 0 {
		s.t.Error("the next controller steered no pod")
	}
}

func webhookDiesInAMove(s stepping) {
	s.beginMove()
	s.webhook.Kill()
	s.finishMove()
	s.t.Logf("unsteered: %q", s.said("Repacked", "RepackFellShort"))
	if fellShort := len(s.said("RepackFellShort")) > 0; fellShort != (s.launches() > 6) {
		s.t.Errorf("the pool has launched %d instances, and the move was said to fall short: %t",
			s.launches(), fellShort)
	}
	s.waitEvent("RepackOff", "no webhook")
}
