package cli_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-tenon/tenon/internal/history"
	"github.com/karpenter-tenon/tenon/internal/sandbox/aws"
	"github.com/karpenter-tenon/tenon/internal/sandbox/aws/awstest"
	"github.com/karpenter-tenon/tenon/internal/sandbox/controlplane"
	"github.com/karpenter-tenon/tenon/pkg/apis/crds"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

// still is a cluster that another provider has left in a known state. No controller runs, so any change is the
// command's.
type still struct {
	t       *testing.T
	kube    client.Client
	values  map[string]string
	objects []*unstructured.Unstructured
}

// create makes the objects of a file in testdata, with their status.
func (s *still) create(file string) {
	text, err := os.ReadFile("testdata/" + file)
	check(s.t, err)
	for document := range strings.SplitSeq(os.Expand(string(text), func(name string) string { return s.values[name] }),
		"\n---\n") {
		o := &unstructured.Unstructured{}
		check(s.t, yaml.Unmarshal([]byte(document), o))
		status := o.Object["status"]
		check(s.t, s.kube.Create(s.t.Context(), o))
		if status != nil {
			o.Object["status"] = status
			check(s.t, s.kube.Status().Update(s.t.Context(), o))
		}
		s.objects = append(s.objects, o)
	}
}

func (s *still) patch(o client.Object, name, patch string, status bool) {
	o.SetName(name)
	encoded, err := yaml.YAMLToJSON([]byte(os.Expand(patch, func(name string) string { return s.values[name] })))
	check(s.t, err)
	if merge := client.RawPatch(types.MergePatchType, encoded); status {
		check(s.t, s.kube.Status().Patch(s.t.Context(), o, merge))
	} else {
		check(s.t, s.kube.Patch(s.t.Context(), o, merge))
	}
}

// editClass patches the default class, and marks its conditions as up to date, as a controller would.
func (s *still) editClass(patch string) {
	var class v1.EC2NodeClass
	s.patch(&class, "default", patch, false)
	before := class.DeepCopy()
	for i := range class.Status.Conditions {
		class.Status.Conditions[i].ObservedGeneration = class.Generation
	}
	check(s.t, s.kube.Status().Patch(s.t.Context(), &class, client.MergeFrom(before)))
}

// versions returns the resource version of every object of the kinds that were created, and of every event.
func (s *still) versions() map[string]string {
	versions := map[string]string{}
	kinds := map[schema.GroupVersionKind]bool{corev1.SchemeGroupVersion.WithKind("Event"): true}
	for _, o := range s.objects {
		kinds[o.GroupVersionKind()] = true
	}
	for kind := range kinds {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind)
		check(s.t, s.kube.List(s.t.Context(), &list))
		for _, o := range list.Items {
			versions[kind.Kind+"/"+o.GetName()] = o.GetResourceVersion()
		}
	}
	return versions
}

const (
	amd64Image = `{id: $IMAGE, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}`
	arm64Image = `{id: ami-0a, requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}`
)

func (s *still) populate(cloud *aws.Cloud) {
	subnet, group := cloud.Subnets()[0], cloud.SecurityGroups()[0]
	image, _ := cloud.Parameter(
		"/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id",
	)
	s.values = map[string]string{"SUBNET": subnet.ID, "GROUP": group.ID, "IMAGE": image, "THEN": "2026-01-01T00:00:00Z"}
	s.create("karpenter.yaml")
	pool := &karpv1.NodePool{}
	check(s.t, s.kube.Get(s.t.Context(), client.ObjectKey{Name: "default"}, pool))
	s.values["POOL_HASH"], s.values["POOL_VERSION"] = pool.Hash(), karpv1.NodePoolHashVersion
	s.patch(&v1.EC2NodeClass{}, "default",
		`metadata: {annotations: {karpenter.k8s.aws/ec2nodeclass-hash: "1", `+
			`karpenter.k8s.aws/ec2nodeclass-hash-version: v6}}`, false)
	s.patch(&v1.EC2NodeClass{}, "default", `
status:
  instanceProfile: sandbox_1
  subnets: [{id: $SUBNET, zone: us-east-1a}]
  securityGroups: [{id: $GROUP}]
  amis: [`+amd64Image+`]
  conditions:
    - {type: Ready, status: "True", reason: Ready, message: "", observedGeneration: 1, lastTransitionTime: $THEN}
    - {type: SubnetsReady, status: "True", reason: SubnetsReady, message: "", `+
		`observedGeneration: 1, lastTransitionTime: $THEN}`, true)

	tags := aws.Tags{v1.TagCluster("sandbox"): "owned", v1.TagClusterName: "sandbox", v1.TagNodePool: "default",
		v1.TagNodeClass: "default"}
	extra := cloud.AddSecurityGroup(aws.SecurityGroup{Name: "extra"})
	for name, groups := range map[string][]string{"steady": {group.ID}, "stray": {group.ID, extra.ID},
		"drifted": {group.ID}, "leaving": {group.ID}} {
		instance, err := cloud.AddInstance(aws.Instance{SubnetID: subnet.ID, Tags: tags})
		check(s.t, err)
		check(s.t, cloud.SetInstanceGroups(instance.ID, groups...))
		s.values["NAME"], s.values["INSTANCE"] = name, instance.ID
		s.values["HASH"], s.values["CONDITION"] = "1", "Consolidatable"
		switch name {
		case "drifted":
			s.values["HASH"], s.values["CONDITION"] = "0", "Drifted"
		case "leaving":
			s.values["CONDITION"] = "Drained"
		}
		s.create("node.yaml")
	}
	s.create("cluster.yaml")
	s.patch(&karpv1.NodeClaim{}, "claim-stray",
		`metadata: {annotations: {tenon.sh/notices: '[{"kind":"scheduled_change",`+
			`"heard":"2026-01-01T00:00:00Z","due":"2036-01-01T00:00:00Z"}]'}}`, false)
	leaving := &karpv1.NodeClaim{}
	s.patch(leaving, "claim-leaving",
		`status: {conditions: [{type: VolumesDetached, status: Unknown, reason: Awaiting, `+
			`message: "", lastTransitionTime: $THEN}]}`, true)
	check(s.t, s.kube.Delete(s.t.Context(), leaving))
	check(s.t, cloud.SetFreeAddresses(cloud.Subnets()[1].ID, 12))
}

// recordHistory stores what the controller would for one node that has ended, and one that is draining.
func (s *still) recordHistory() {
	yesterday, lately := time.Now().Add(-30*time.Hour), time.Now().Add(-time.Hour)
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	check(s.t, json.NewEncoder(zipped).Encode([]history.Entry{
		{Node: "gone", NodePool: "default", Reason: "SpotInterrupted", Created: yesterday,
			Deleted: yesterday.Add(time.Minute), Ended: yesterday.Add(2 * time.Minute)},
		{Node: "leaving", NodePool: "default", Reason: "Drifted", Created: yesterday, Deleted: lately},
	}))
	check(s.t, zipped.Close())
	check(s.t, s.kube.Create(s.t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: history.ConfigMapName},
		BinaryData: map[string][]byte{"nodes.json.gz": data.Bytes()},
	}))
}

func TestCluster(t *testing.T) {
	t.Parallel()
	// The NodePool CRD is of an older release.
	definitions := crds.All()
	for _, crd := range definitions {
		if crd.Spec.Names.Kind == "NodePool" {
			delete(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["status"].Properties,
				"nodeClassObservedGeneration")
		}
	}
	plane, err := controlplane.Start(t.Context(),
		controlplane.Options{Dir: t.TempDir(), APIServerOnly: true, CRDs: definitions})
	check(t, err)
	t.Cleanup(plane.Stop)
	s := &still{t: t}
	s.kube, err = client.New(plane.Config(), client.Options{})
	check(t, err)
	account := awstest.Start(t, aws.Options{Unthrottled: true})
	s.populate(account.Cloud)
	account.Cloud.Revoke("ec2:DescribeInstanceStatus")
	unchanged(t, account.Cloud)
	env := append(account.Env(), "KUBECONFIG="+plane.Kubeconfig)

	before := s.versions()
	t.Run("scripts", func(t *testing.T) { scripts(t, "cluster", env...) })
	if changes := cmp.Diff(before, s.versions()); changes != "" {
		t.Errorf("the cluster changed:\n%s", changes)
	}
	s.watchShowsAChange(env)

	s.patch(&v1.EC2NodeClass{}, "default", `status: {amis: [`+amd64Image+`, `+arm64Image+`]}`, true)
	t.Run("repack", func(t *testing.T) { scripts(t, "repack", env...) })
	s.editClass(`spec: {tenon: {packing: {policy: Cheapest, repack: {minSavingPercent: 30}}}}`)
	s.patch(&karpv1.NodeClaim{}, "claim-steady", `metadata: {annotations: {tenon.sh/move: '{"id": "a", `+
		`"started": "2026-01-02T03:04:05Z", "old": 3, "new": 4, "before": 1.84, "after": 1.52, "pods": 41}'}}`, false)
	t.Run("repacking", func(t *testing.T) { scripts(t, "repacking", env...) })
	s.editClass(`spec: {tenon: null}`)
	s.patch(&v1.EC2NodeClass{}, "default", `status: {amis: [`+amd64Image+`]}`, true)

	s.patch(&karpv1.NodePool{}, "default", `spec: {limits: {cpu: 7},
  disruption: {budgets: [{nodes: "0", schedule: "0 25 * * *", duration: 8h}]}}`, false)
	s.patch(&v1.EC2NodeClass{}, "default", `status: {tenon: {amiRollout: {
  basis: {family: AL2023, selector: a, userData: a, kubernetesVersion: "1.34"}, images: [
  {image: {id: ami-0b, requirements: []}, phase: Halted, message: a canary did not join, since: $THEN}]}}}`, true)
	s.patch(&corev1.Node{}, "stray", `status: {conditions: [{type: Ready, status: "True"},
  {type: MemoryPressure, status: "False"},
  {type: KernelReady, status: "False", reason: SoftLockup, lastTransitionTime: $THEN}]}`, true)
	s.recordHistory()
	t.Run("stuck", func(t *testing.T) { scripts(t, "stuck", env...) })
	s.patch(&v1.EC2NodeClass{}, "default", `status: {tenon: null}`, true)
	s.patch(&karpv1.NodePool{}, "default", `spec: {limits: null, disruption: {budgets: [{nodes: "2"}]}}`, false)

	s.create("busy.yaml")
	s.patch(&karpv1.NodeClaim{}, "claim-steady",
		`status: {conditions: [{type: DisruptionReason, status: "True", reason: Underutilized, `+
			`message: "", lastTransitionTime: $THEN}]}`, true)
	s.patch(&v1.EC2NodeClass{}, "default", `status: {tenon: {blocks: [
  {scope: on-demand m5.xlarge, cause: InsufficientInstanceCapacity, until: "2099-01-01T00:00:00Z"}]}}`, true)
	account.Cloud.RegisterForZonalShift(false)
	account.Cloud.Revoke("ec2:DescribeInstances")
	t.Run("busy", func(t *testing.T) { scripts(t, "busy", env...) })

	s.create("teams.yaml")
	s.values["RESERVATION"] = account.Cloud.AddReservation(aws.Reservation{Type: "m5.large", Count: 3}).ID
	s.patch(&v1.EC2NodeClass{}, "default", `spec: {capacityReservationSelectorTerms: [{id: $RESERVATION}]}`, false)
	const reserved = `metadata: {labels: {karpenter.sh/capacity-type: reserved}}`
	s.patch(&karpv1.NodeClaim{}, "claim-leaving", reserved, false)
	s.patch(&corev1.Node{}, "leaving", reserved, false)
	t.Run("teams", func(t *testing.T) { scripts(t, "teams", append(env, "RESERVATION="+s.values["RESERVATION"])...) })
}

func (s *still) watchShowsAChange(env []string) {
	cmd := exec.CommandContext(s.t.Context(), "tenon", "nodes", "--watch")
	cmd.Env = env
	out, err := cmd.StdoutPipe()
	check(s.t, err)
	check(s.t, cmd.Start())
	defer time.AfterFunc(3*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	lines := bufio.NewScanner(out)
	await := func(text string) {
		for !strings.Contains(lines.Text(), text) {
			if !lines.Scan() {
				s.t.Fatalf("the watch ended without showing %q", text)
			}
		}
	}
	await("an hour")
	s.patch(&corev1.Node{}, "steady", `spec: {unschedulable: true}`, false)
	await("Cordoned")
	check(s.t, cmd.Process.Signal(os.Interrupt))
	check(s.t, cmd.Wait())
}
