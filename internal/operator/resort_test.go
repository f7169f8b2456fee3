package operator

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	core "sigs.k8s.io/karpenter/pkg/cloudprovider"
)

func TestRepricedTypesAreSortedAgainInASliceOfTheirOwn(t *testing.T) {
	priced := func(name string, price float64) *core.InstanceType {
		return &core.InstanceType{Name: name, Offerings: core.Offerings{{Price: price, Available: true}}}
	}
	names := func(types []*core.InstanceType) []string {
		return lo.Map(types, func(t *core.InstanceType, _ int) string { return t.Name })
	}
	types := []*core.InstanceType{priced("a", 1), priced("b", 2), priced("c", 3)}
	types[2].Offerings[0].ApplyPriceOverlay("-50%")

	if diff := cmp.Diff([]string{"a", "c", "b"}, names(resort(types, &karpv1.NodePool{}))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"a", "b", "c"}, names(types)); diff != "" {
		t.Errorf("the input changed:\n%s", diff)
	}
}
