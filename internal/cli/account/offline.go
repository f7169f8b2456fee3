package account

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/ec2data"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/model/check"
	"github.com/karpenter-tenon/tenon/pkg/model/family"
	"github.com/karpenter-tenon/tenon/pkg/model/node"
	"github.com/karpenter-tenon/tenon/pkg/model/offering"
	"github.com/karpenter-tenon/tenon/pkg/model/rollout"
	"github.com/karpenter-tenon/tenon/pkg/providers/instancetype"
	"github.com/karpenter-tenon/tenon/pkg/providers/pricing"
	"github.com/karpenter-tenon/tenon/pkg/providers/view"
)

// Offline returns an account in which every selector matches. A class that has a status keeps it. The objects give
// away the region and zones.
func Offline(ctx context.Context, settings Settings, objects []client.Object) (a *Account, err error) {
	a = &Account{}
	if a.Core, err = settings.core(); err != nil {
		return nil, err
	}
	if a.Cluster, err = settings.cluster(); err != nil {
		return nil, err
	}
	where, err := locate(settings, objects)
	if err != nil {
		return nil, err
	}
	a.Region = where.region
	prices := pricing.New(pricing.Options{File: settings.PriceFile})
	if err := prices.RefreshFile(ctx); err != nil {
		return nil, err
	}
	a.prices = prices.Prices()
	if a.Catalog, err = builtInCatalog(where.zones()); err != nil {
		return nil, err
	}
	a.addViews(settings, view.Sources{Placement: func(selector v1.PlacementGroupSelector) (offering.PlacementGroup, bool) {
		return offering.PlacementGroup{ID: cmp.Or(selector.ID, placeholder("pg", selector.Name)), Strategy: "partition", Partitions: 7}, true
	}})
	a.resolve = func(ctx context.Context, kube client.Client, class *v1.EC2NodeClass) error {
		Stamp(class, &class.Spec, a.Cluster.CABundle)
		if err := kube.Update(ctx, class); err != nil {
			return err
		}
		// Only EC2 knows how much room a reservation has.
		class.Status.CapacityReservations = nil
		if len(class.Status.Conditions) == 0 {
			setReady(class, a.assume(class, where.subnets, settings))
		} else if ready := class.Status.Ready(); ready.ObservedGeneration != class.Generation {
			setReady(class, a.mistakes(class))
		}
		return kube.Status().Update(ctx, class)
	}
	return a, nil
}

// Stamp annotates a class or a claim with the drift hash of a spec.
func Stamp(o client.Object, spec *v1.EC2NodeClassSpec, caBundle []byte) {
	meta := metav1.ObjectMeta{Annotations: o.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&meta, v1.AnnotationHash, spec.Hash(caBundle))
	meta.Annotations[v1.AnnotationFieldHashes] = spec.FieldHashes(caBundle)
	meta.Annotations[v1.AnnotationHashVersion] = v1.HashVersion
	o.SetAnnotations(meta.Annotations)
}

func setReady(class *v1.EC2NodeClass, err error) {
	ready := status.Condition{Type: status.ConditionReady, Status: metav1.ConditionTrue, Reason: status.ConditionReady, ObservedGeneration: class.Generation}
	if err != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "UnhealthyDependents", err.Error()
	}
	if problem, ok := errors.AsType[*v1.Problem](err); ok {
		ready.Reason = problem.Reason
	}
	class.Status.Conditions = []status.Condition{ready}
}

// assume makes up a status, and returns what would keep the class from being Ready in any account.
func (a *Account) assume(class *v1.EC2NodeClass, subnets []v1.Subnet, settings Settings) (err error) {
	identity, _ := check.IdentityOf(&class.Spec) // mistakes reports a bad one
	class.Status.InstanceProfile = cmp.Or(identity.Profile, a.Cluster.Name+"_"+class.Name)
	class.Status.Subnets = subnets
	class.Status.SecurityGroups = nil
	for _, term := range class.Spec.SecurityGroupSelectorTerms {
		class.Status.SecurityGroups = append(class.Status.SecurityGroups, v1.SecurityGroup{ID: cmp.Or(term.ID, placeholder("sg", fmt.Sprint(term)))})
	}
	if class.Status.AMIs, err = assumeImages(&class.Spec, settings); err != nil {
		return err
	}
	return a.mistakes(class)
}

func (a *Account) mistakes(class *v1.EC2NodeClass) error {
	if problems := check.Class(&class.Spec); len(problems) > 0 {
		return problems[0]
	}
	_, err := a.Rehearsals(class, nil)
	return err
}

// assumeImages gives an alias all of its variants, and any other selector an image for each architecture.
func assumeImages(spec *v1.EC2NodeClassSpec, settings Settings) (images []v1.AMI, err error) {
	anything := [][]corev1.NodeSelectorRequirement{nil}
	parameters := []family.ImageParameter{{Name: "x86_64", Variants: anything}, {Name: "arm64", Variants: anything}}
	if alias, ok := spec.Alias(); ok {
		f := family.For(alias.Family)
		if parameters, err = f.Images(settings.versionFor(f), alias.Version); err != nil {
			return nil, err
		}
	}
	for _, parameter := range parameters {
		arch := corev1.NodeSelectorRequirement{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: []string{karpv1.ArchitectureAmd64}}
		if strings.Contains(parameter.Name, "arm64") {
			arch.Values[0] = karpv1.ArchitectureArm64
		}
		id := placeholder("ami", parameter.Name)
		if terms := spec.AMISelectorTerms; len(terms) == 1 && terms[0].ID != "" {
			id = terms[0].ID
		}
		for _, variant := range parameter.Variants {
			images = append(images, v1.AMI{ID: id, Requirements: append(slices.Clone(variant), arch)})
		}
	}
	if policy := spec.Extras().AMIRollout; policy != nil {
		return rollout.First(policy, lo.Map(images, func(ami v1.AMI, _ int) rollout.Image { return rollout.Image{AMI: ami} }), time.Now())
	}
	return images, nil
}

// placeholder returns an ID that has the right form and is plainly made up.
func placeholder(prefix, of string) string {
	return fmt.Sprintf("%s-0000000000000%.2x", prefix, sha256.Sum256([]byte(of)))
}

// builtInCatalog is the recorded one. A zone that it knows nothing of is taken to sell every type.
func builtInCatalog(zones []string) (*node.Catalog, error) {
	var recorded ec2.DescribeInstanceTypesOutput
	if err := json.Unmarshal(ec2data.InstanceTypesJSON(), &recorded); err != nil {
		return nil, fmt.Errorf("reading the built-in catalog: %w", err)
	}
	known, sold := ec2data.Zones(), map[string][]string{}
	for _, info := range recorded.InstanceTypes {
		name := string(info.InstanceType)
		for _, zone := range zones {
			if len(zone) != len(ec2data.Region)+1 || !strings.HasPrefix(zone, ec2data.Region) || slices.Contains(known[name], zone) {
				sold[name] = append(sold[name], zone)
			}
		}
	}
	return instancetype.FromSDK(recorded.InstanceTypes, sold), nil
}
