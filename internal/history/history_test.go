package history

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/planner/move"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/model/notice"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func TestCauses(t *testing.T) {
	set := func(e *evidence, condition, reason string) {
		e.claim.StatusConditions().SetTrueWithReason(condition, reason, reason)
	}
	announce := func(e *evidence, kinds ...notice.Kind) {
		var records notice.History
		for _, kind := range kinds {
			records = append(records, notice.Record{Kind: kind})
		}
		text, _ := records.Encode()
		e.claim.Annotations = map[string]string{v1.AnnotationNotices: text}
	}
	for want, arrange := range map[string]func(*evidence){
		"Drifted AMIDrift: a new image": func(e *evidence) {
			set(e, karpv1.ConditionTypeDrifted, "AMIDrift")
			set(e, karpv1.ConditionTypeDisruptionReason, "Drifted")
			e.drift = "a new image"
		},
		"Drifted NodePoolDrifted: its NodePool's template": func(e *evidence) {
			set(e, karpv1.ConditionTypeDrifted, "NodePoolDrifted")
			set(e, karpv1.ConditionTypeDisruptionReason, "Drifted")
		},
		"Unhealthy it was repaired for KernelReady=False (Oops)": func(e *evidence) {
			set(e, karpv1.ConditionTypeDisruptionReason, "Unhealthy")
			e.node.Status.Conditions = []corev1.NodeCondition{
				{Type: "DiskPressure", Status: "False"}, {Type: "KernelReady", Status: "False", Reason: "Oops"},
			}
		},
		"Underutilized it was repacked: 3 nodes at $1.84 an hour become 4 at $1.52": func(e *evidence) {
			set(e, karpv1.ConditionTypeDisruptionReason, "Underutilized")
			e.claim.Annotations = map[string]string{
				move.Annotation: `{"id": "a", "old": 3, "new": 4, "before": 1.84, "after": 1.52, "leaves": true}`,
			}
		},
		// A move's record stays on the nodes that it made.
		"Underutilized consolidation found": func(e *evidence) {
			set(e, karpv1.ConditionTypeDisruptionReason, "Underutilized")
			e.claim.Annotations = map[string]string{move.Annotation: `{"id": "a", "old": 3, "new": 4}`}
		},
		"Empty it ran no pods": func(e *evidence) { set(e, karpv1.ConditionTypeDisruptionReason, "Empty") },
		notice.Spot.Reason():   func(e *evidence) { announce(e, notice.Rebalance, notice.Spot, notice.Terminated) },
		"InstanceEnded":        func(e *evidence) { e.instanceEnd = "Client.UserInitiatedShutdown" },
		"Expired":              func(e *evidence) { e.claim.Spec.ExpireAfter.Duration = new(time.Hour) },
		"NodePoolDeleted":      func(e *evidence) { e.pool = nil },
		"NeverJoined":          func(e *evidence) { e.claim.Status.Conditions = nil },
		// Drift that a budget holds back is not why a node went.
		"Deleted its NodeClaim or Node": func(e *evidence) { set(e, karpv1.ConditionTypeDrifted, "AMIDrift") },
	} {
		e := evidence{claim: &karpv1.NodeClaim{}, pool: &karpv1.NodePool{}}
		e.claim.CreationTimestamp = metav1.NewTime(noon)
		e.claim.DeletionTimestamp = new(metav1.NewTime(noon.Add(time.Hour)))
		set(&e, karpv1.ConditionTypeRegistered, "Registered")
		arrange(&e)
		if reason, detail := e.cause(); !strings.HasPrefix(reason+" "+detail, want) {
			t.Errorf("got %s %s, want %s", reason, detail, want)
		}
	}
}

func TestALaterLeaderCompletesAnEntryAndKeepsItsReason(t *testing.T) {
	stored := Entry{InstanceID: "i-1", Reason: "Drifted", ReplacedBy: []string{"a"}}
	later := Entry{InstanceID: "i-1", Reason: "InstanceEnded", ReplacedBy: []string{"b", "a"}, Ended: noon}
	want := []Entry{{InstanceID: "i-1", Reason: "Drifted", ReplacedBy: []string{"a", "b"}, Ended: noon}}
	if diff := cmp.Diff(want, merge([]Entry{stored}, map[string]Entry{"i-1": later})); diff != "" {
		t.Error(diff)
	}
}

// docs/history.md states the size that this test holds the record to.
func TestAFullRecordIsSmallAndHoldsTheLatest(t *testing.T) {
	dice, news := rand.New(rand.NewPCG(1, 1)), map[string]Entry{}
	id := func(kind string) string { return fmt.Sprintf("%s-0%016x", kind, dice.Uint64()) }
	node := func() string { return fmt.Sprintf("ip-10-0-%d-%d.ec2.internal", dice.IntN(256), dice.IntN(256)) }
	for n := range MaxEntries + 200 {
		deleted := noon.Add(time.Duration(n) * 97 * time.Second)
		e := Entry{
			Node: node(), NodeClaim: fmt.Sprintf("default-%05x", dice.IntN(1<<20)),
			InstanceID: id("i"), NodePool: "default",
			InstanceType: fmt.Sprintf("m%d.%dxlarge", dice.IntN(9), dice.IntN(9)),
			CapacityType: "spot", Zone: "us-east-1a",
			ImageID: id("ami"), HourlyCost: float64(dice.IntN(1e4)) / 1e4, Reason: "Drifted",
			Created: deleted.Add(-time.Duration(dice.IntN(1e6)) * time.Second),
			Deleted: deleted, Ended: deleted.Add(time.Minute),
			Detail:     fmt.Sprintf("AMIDrift: the node runs %s, and the class now gives it %s", id("ami"), id("ami")),
			ReplacedBy: []string{node(), node(), node()},
		}
		news[e.InstanceID] = e
	}
	entries := merge(nil, news)
	data, err := encode(entries)
	if size := len(data[dataKey]); err != nil || size > 128<<10 {
		t.Errorf("%d bytes, %v", size, err)
	}
	t.Logf("%d entries take %d bytes", len(entries), len(data[dataKey]))
	read, err := Decode(&corev1.ConfigMap{BinaryData: data})
	if err != nil || !cmp.Equal(read, entries) || len(read) != MaxEntries ||
		read[0].Deleted.Sub(noon) != 200*97*time.Second {
		t.Errorf("read %d entries, %v", len(read), err)
	}
	data[dataKey] = data[dataKey][:100]
	if _, err := Decode(&corev1.ConfigMap{BinaryData: data}); err == nil {
		t.Error("a record that is cut short was read")
	}
}
