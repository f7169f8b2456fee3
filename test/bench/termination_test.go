package bench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/sandbox"
	"github.com/karpenter-tenon/tenon/internal/sandbox/aws"
	"github.com/karpenter-tenon/tenon/test/harness"
)

// BenchmarkSpotWarnings warns 1,000 spot nodes at once, each with a pod, and times the deletion of their NodeClaims.
func BenchmarkSpotWarnings(b *testing.B) {
	const pods = 1000
	h := harness.Start(b, harness.Options{
		Sandbox: sandbox.Options{NodeGrace: 10 * time.Minute},
		Controller: harness.ControllerOptions{
			Args: []string{"--interruption-queue=sandbox"}, Env: []string{harness.NoLeaderElection},
		},
		Timeout: 20 * time.Minute,
	})
	pool := harness.Require(harness.NodePool("spot", "default"), karpv1.CapacityTypeLabelKey, karpv1.CapacityTypeSpot)
	harness.Require(pool, corev1.LabelInstanceTypeStable, "m5.large", "m6i.large", "c5.large", "c6i.large")
	h.Create(harness.NodeClass("default"), pool, harness.OnePerNode(harness.Deployment("web", pods, "1")))
	// Ask the sandbox, since listing this many pods would slow the API server.
	h.Eventually("every pod to run", func() error {
		return harness.Check(len(h.Kubelets.Pods()) >= pods, "%d do", len(h.Kubelets.Pods()))
	})
	h.Eventually("the writes that follow a launch to end", func() error {
		writes := func() float64 { return h.Controller.Metrics().Sum("client_go_request_total", "method=PATCH") }
		before := writes()
		<-time.After(10 * time.Second)
		return harness.Check(writes()-before < 10, "they go on")
	})
	// The core buys a node too many now and then, when its cache lags behind the pods.
	nodes := len(h.WaitClaims(len(h.LiveInstances())))
	deleted := watchClaimDeletions(b, h, nodes)

	b.ResetTimer()
	start := time.Now()
	for _, i := range h.LiveInstances() {
		if err := h.Cloud.InterruptSpot(i.ID, time.Hour); err != nil {
			b.Fatal(err)
		}
	}
	delays := make([]time.Duration, nodes)
	for i := range delays {
		select {
		case at := <-deleted:
			delays[i] = at.Sub(start)
		case <-time.After(5 * time.Minute):
			b.Fatalf("only %d of %d warnings were acted on", i, nodes)
		}
	}
	b.ReportMetric(delays[0].Seconds(), "s/first")
	b.ReportMetric(delays[nodes/2].Seconds(), "s/median")
	b.ReportMetric(delays[nodes-1].Seconds(), "s/last")
}

// watchClaimDeletions sends the time at which each of the first n NodeClaims to be deleted is seen to be.
func watchClaimDeletions(b *testing.B, h *harness.Harness, n int) <-chan time.Time {
	deleted := make(chan time.Time, n)
	claims := schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodeclaims"}
	informer := metadatainformer.NewFilteredMetadataInformer(metadata.NewForConfigOrDie(h.ControlPlane.Config()),
		claims, "", 0, nil, nil).Informer()
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		if n > 0 && before.(metav1.Object).GetDeletionTimestamp() == nil &&
			after.(metav1.Object).GetDeletionTimestamp() != nil {
			deleted <- time.Now()
			n--
		}
	}})
	if err != nil {
		b.Fatal(err)
	}
	go informer.RunWithContext(b.Context())
	cache.WaitForCacheSync(b.Context().Done(), informer.HasSynced)
	return deleted
}

// BenchmarkVolumeRelease terminates the instance under a StatefulSet's mounted volume. From the moment EC2 shows it
// terminated, it times the removal of the VolumeAttachment by the real attach/detach controller, and the restart of the
// pod.
func BenchmarkVolumeRelease(b *testing.B) {
	for _, release := range []bool{true, false} {
		b.Run(fmt.Sprint("release=", release), func(b *testing.B) {
			h := harness.Start(b, harness.Options{
				Controller: harness.ControllerOptions{
					Args: []string{"--interruption-queue=sandbox", fmt.Sprint("--release-volumes=", release)},
				},
				Timeout: 15 * time.Minute,
			})
			h.EBSClaim("data-db-0", "us-east-1a")
			db := harness.Deployment("db", 1, "1")
			h.Create(harness.NodeClass("default"), harness.NodePool("default", "default"), &appsv1.StatefulSet{
				ObjectMeta: db.ObjectMeta, Spec: appsv1.StatefulSetSpec{
					Selector: db.Spec.Selector, Template: db.Spec.Template,
					VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
						ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
							AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
							Resources: corev1.VolumeResourceRequirements{
								Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
							},
						},
					}},
				},
			})
			first := h.WaitPods(db, 1)[0]
			var attachments storagev1.VolumeAttachmentList
			if err := h.Client.List(b.Context(), &attachments); err != nil || len(attachments.Items) != 1 {
				b.Fatalf("%d attachments, error %v", len(attachments.Items), err)
			}
			id := h.InstanceOf(first.Spec.NodeName).ID
			if err := h.Cloud.Terminate(id); err != nil {
				b.Fatal(err)
			}
			h.Eventually("EC2 to show the instance terminated", func() error {
				i, _ := h.Cloud.Instance(id)
				return harness.Check(i.State == aws.Terminated, "it is %s", i.State)
			})

			b.ResetTimer()
			proof := time.Now()
			h.WaitGone(&attachments.Items[0])
			b.ReportMetric(time.Since(proof).Seconds(), "s/volume-free")
			h.Eventually("the pod to run again", func() error {
				restarted := slices.ContainsFunc(h.Pods(db), func(pod corev1.Pod) bool {
					return pod.UID != first.UID && harness.PodReady(pod)
				})
				return harness.Check(restarted, "it does not")
			})
			b.ReportMetric(time.Since(proof).Seconds(), "s/pod-ready")
		})
	}
}
