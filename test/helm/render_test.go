package helm

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/karpenter-tenon/tenon/pkg/apis/crds"
)

const withPrometheus = "--api-versions=monitoring.coreos.com/v1"

func TestChartsPassLint(t *testing.T) {
	t.Parallel()
	offline.run(t, "helm", "lint", "--strict", chart, crdChart, named)
}

func TestDefaultObjects(t *testing.T) {
	t.Parallel()
	want := []string{
		"ClusterRole/karpenter", "ClusterRole/karpenter-admin", "ClusterRole/karpenter-core",
		"ClusterRoleBinding/karpenter", "ClusterRoleBinding/karpenter-core",
		"ConfigMap/tenon-history", "Deployment/karpenter", "PodDisruptionBudget/karpenter",
		"Role/karpenter", "Role/karpenter-dns", "RoleBinding/karpenter", "RoleBinding/karpenter-dns",
		"Service/karpenter", "ServiceAccount/karpenter",
	}
	// A ServiceMonitor needs both its value and its API.
	for _, flag := range []string{withPrometheus, "--set=serviceMonitor.enabled=true"} {
		if diff := cmp.Diff(want, slices.Sorted(maps.Keys(render(t, named, flag)))); diff != "" {
			t.Errorf("objects with %s (-want +got):\n%s", flag, diff)
		}
	}
}

func TestNamesAndSelector(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ release, flag, fullName, name string }{
		{"karpenter", named, "karpenter", "karpenter"},
		{"prod", named, "prod-karpenter", "karpenter"},
		{"prod", "--set=nameOverride=nodes", "prod-nodes", "nodes"},
		{"prod", "--set=fullnameOverride=nodes", "nodes", "karpenter"},
	} {
		objects := parse(t, offline.run(t, "helm", "template", c.release, chart, named, c.flag))
		spec := typed[appsv1.Deployment](t, objects, "Deployment/"+c.fullName).Spec
		want := map[string]string{"app.kubernetes.io/name": c.name, "app.kubernetes.io/instance": c.release}
		if !maps.Equal(spec.Selector.MatchLabels, want) || spec.Template.Spec.ServiceAccountName != c.fullName {
			t.Errorf("%v selects %v as %s", c, spec.Selector.MatchLabels, spec.Template.Spec.ServiceAccountName)
		}
	}
}

// trim returns got without the map keys that want does not have.
func trim(got, want any) any {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			trimmed := map[string]any{}
			for key := range want {
				trimmed[key] = trim(got[key], want[key])
			}
			return trimmed
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			trimmed := make([]any, len(got))
			for i := range got {
				trimmed[i] = trim(got[i], want[i])
			}
			return trimmed
		}
	}
	return got
}

func TestEveryValueReachesItsObject(t *testing.T) {
	t.Parallel()
	got := render(t, named, withPrometheus, "--values=testdata/every-value.yaml")
	text, err := os.ReadFile("testdata/every-value.want.yaml")
	check(t, err)
	for key, want := range parse(t, text) {
		if got[key] == nil {
			t.Errorf("there is no %s", key)
		} else if diff := cmp.Diff(want.Object, trim(got[key].Object, want.Object)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", key, diff)
		}
	}
	for key, object := range got {
		if object.GetLabels()["team"] != "platform" || object.GetAnnotations()["owner"] != "platform" {
			t.Errorf("%s lacks the additional labels or annotations", key)
		}
	}
}

func TestSettingsBecomeVariables(t *testing.T) {
	t.Parallel()
	got := environment(t, controller(t, render(t, values(t, `
global: {cluster: prod}
logLevel: debug
logOutputPaths: [stdout, /log]
controller: {env: [{name: BATCH_MAX_DURATION, value: 30s}, {name: AWS_REGION, value: eu-west-1}]}
settings:
  clusterName: "{{ .Values.global.cluster }}"
  clusterEndpoint: https://api.example.com
  clusterCABundle: Q0E=
  interruptionQueue: "{{ .Values.global.cluster }}-events"
  lifecycleHookName: "a: 'b' # c"
  notificationURLSecret: {name: chat}
  featureGates: {nodeRepair: true}
`))))
	want := map[string]string{
		"CLUSTER_NAME": "prod", "CLUSTER_ENDPOINT": "https://api.example.com", "CLUSTER_CA_BUNDLE": "Q0E=",
		"INTERRUPTION_QUEUE": "prod-events", "LIFECYCLE_HOOK_NAME": "a: 'b' # c", "NOTIFICATION_URL": "<chat/url>",
		"LOG_LEVEL": "debug", "LOG_OUTPUT_PATHS": "stdout,/log", "LOG_ERROR_OUTPUT_PATHS": "stderr",
		"BATCH_MAX_DURATION": "30s", "AWS_REGION": "eu-west-1",
		"FEATURE_GATES": "CapacityBuffer=false,NodeOverlay=false,NodeRepair=true,PodDeletionCostManagement=false," +
			"ReservedCapacity=true,SpotToSpotConsolidation=false,StaticCapacity=false," +
			"TerminateFirstDrift=false,TerminateFirstRepair=false",
		"LEGACY_NODE_REPAIR": "false", "SCHEDULER_CONFIG": "", "REBOOT_FOR_REPAIR": "false", "REPAIR_TOLERATIONS": "",

		"AMI_REFRESH_INTERVAL": "1m", "SUBNET_REFRESH_INTERVAL": "1m", "BATCH_IDLE_DURATION": "1s",
		"VM_MEMORY_OVERHEAD_PERCENT": "0.075", "RESERVED_ENIS": "0",
		"PREFERENCE_POLICY": "Respect", "MIN_VALUES_POLICY": "Strict",
		"EKS_CONTROL_PLANE": "false", "ISOLATED_VPC": "false",
		"DISABLE_DRY_RUN": "false", "ENABLE_ZONAL_SHIFT": "false",
		"IGNORE_DRA_REQUESTS": "true", "DISABLE_CLUSTER_STATE_OBSERVABILITY": "false",
		"RELEASE_VOLUMES": "true", "ALL_OFFERING_METRICS": "false",

		"METRICS_PORT": "8080", "HEALTH_PROBE_PORT": "8081", "KARPENTER_SERVICE": "karpenter",
		"SYSTEM_NAMESPACE": "<metadata.namespace>", "POD_NAME": "<metadata.name>",
		"CPU_REQUESTS": "<requests.cpu of controller in 1m>", "MEMORY_LIMIT": "<limits.memory of controller in 1>",
	}
	for name, value := range want {
		if got[name] != value {
			t.Errorf("%s is %q, want %q", name, got[name], value)
		}
	}
}

func TestEveryGateOfTheCoreHasAValueWithItsDefault(t *testing.T) {
	t.Parallel()
	got := strings.Split(environment(t, controller(t, render(t, named)))["FEATURE_GATES"], ",")
	var want []string
	for _, gate := range options.KarpenterFeatureGates {
		want = append(want, fmt.Sprintf("%s=%t", gate.Name, gate.Default))
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the gates (-core +chart):\n%s", diff)
	}
}

func TestAWSFeatureGatesReachTheController(t *testing.T) {
	t.Parallel()
	env := environment(t, controller(t, render(t, named, "--set=settings.awsFeatureGates.nodeClassCEL=true")))
	if got := env["AWS_FEATURE_GATES"]; got != "NodeClassCEL=true" {
		t.Errorf("AWS_FEATURE_GATES is %q", got)
	}
}

func TestSchedulerConfigIsAMapOrText(t *testing.T) {
	t.Parallel()
	const config = `
    podTopologySpread:
      defaultConstraints:
        - {maxSkew: 2, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}
`
	want := []corev1.TopologySpreadConstraint{
		{MaxSkew: 2, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule},
	}
	for _, style := range []string{"", "|"} {
		objects := render(t, named, values(t, "settings:\n  schedulerConfig: "+style+config))
		got, err := options.ParseSchedulerConfiguration(environment(t, controller(t, objects))["SCHEDULER_CONFIG"])
		check(t, err)
		if diff := cmp.Diff(want, got.PodTopologySpread.DefaultConstraints); diff != "" {
			t.Errorf("in the style %q (-want +got):\n%s", style, diff)
		}
	}
}

func TestExplicitZeroAndFalseAreHonoured(t *testing.T) {
	t.Parallel()
	// A file gives helm floats, and --set gives it integers.
	for _, flag := range []string{
		values(t, `{replicas: 0, revisionHistoryLimit: 0, terminationGracePeriodSeconds: 0, `+
			`podDisruptionBudget: {maxUnavailable: 0},
			strategy: {rollingUpdate: {maxUnavailable: 0}}, serviceAccount: {create: false},
			settings: {vmMemoryOverheadPercent: 0, reservedENIs: 0, batchIdleDuration: 0, ignoreDRARequests: false, `+
			`releaseVolumes: false, featureGates: {reservedCapacity: false}}}`),
		"--set=replicas=0,revisionHistoryLimit=0,terminationGracePeriodSeconds=0," +
			"podDisruptionBudget.maxUnavailable=0,strategy.rollingUpdate.maxUnavailable=0," +
			"serviceAccount.create=false,settings.vmMemoryOverheadPercent=0,settings.reservedENIs=0," +
			"settings.batchIdleDuration=0,settings.ignoreDRARequests=false,settings.releaseVolumes=false," +
			"settings.featureGates.reservedCapacity=false",
	} {
		objects := render(t, named, flag)
		spec := typed[appsv1.Deployment](t, objects, "Deployment/karpenter").Spec
		budget := typed[policyv1.PodDisruptionBudget](t, objects, "PodDisruptionBudget/karpenter").Spec
		env := environment(t, controller(t, objects))
		got := []any{
			spec.Replicas, spec.RevisionHistoryLimit, spec.Template.Spec.TerminationGracePeriodSeconds,
			spec.Strategy.RollingUpdate.MaxUnavailable.String(), budget.MaxUnavailable.String(),
			env["VM_MEMORY_OVERHEAD_PERCENT"], env["RESERVED_ENIS"],
			env["BATCH_IDLE_DURATION"], env["IGNORE_DRA_REQUESTS"], env["RELEASE_VOLUMES"],
		}
		want := []any{new(int32), new(int32), new(int64), "0", "0", "0", "0", "0", "false", "false"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with %s (-want +got):\n%s", flag, diff)
		}
		if !strings.Contains(env["FEATURE_GATES"], "ReservedCapacity=false") ||
			objects["ServiceAccount/karpenter"] != nil {
			t.Errorf("with %s, the gates are %s and the ServiceAccount is %v",
				flag, env["FEATURE_GATES"], objects["ServiceAccount/karpenter"])
		}
	}
}

func TestLooselyWrittenValuesStillRender(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"keys of older charts": `{global: {a: b}, webhook: {enabled: false, port: 8443}, postInstallHook: {}, ` +
			`settings: {clusterName: 123, assumeRoleARN: "", featureGates: {drift: true}}}`,
		"numbers and switches as text": `{replicas: "2", settings: {clusterName: c, isolatedVPC: "true", ` +
			`reservedENIs: 1, vmMemoryOverheadPercent: "0.1", batchMaxDuration: "{{ print 5 }}s"}}`,
		"empty values of another kind": `{settings: {clusterName: c}, initContainers: {}, tolerations: {}, ` +
			`podLabels: [], dnsConfig: "", logOutputPaths: stdout, controller: {env: {}, sidecarContainer: {}}}`,
		"defaults removed": `{settings: {clusterName: c, featureGates: null}, affinity: null, ` +
			`topologySpreadConstraints: null, nodeSelector: null, strategy: null, service: null, ` +
			`serviceMonitor: null, controller: {securityContext: null}}`,
		"cluster named in env":     `{controller: {env: [{name: CLUSTER_NAME, value: c}]}}`,
		"cluster named in envFrom": `{controller: {envFrom: [{configMapRef: {name: settings}}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			if image := controller(t, render(t, values(t, text))).Image; image == "" {
				t.Error("the controller has no image")
			}
		})
	}
}

func TestRecreateStrategyDropsTheRollingDefault(t *testing.T) {
	t.Parallel()
	got := typed[appsv1.Deployment](t, render(t, named, "--set=strategy.type=Recreate"),
		"Deployment/karpenter").Spec.Strategy
	if got != (appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}) {
		t.Errorf("the strategy is %v", got)
	}
}

func TestValuesThatCannotWorkAreRefusedByName(t *testing.T) {
	t.Parallel()
	for _, set := range []string{
		"settings.clusterName=", "settings.preferencePolicy=Sometimes",
		"settings.batchMaxDuration=10", "settings.isolatedVPC=maybe",
		"settings.reservedENIs=-1", "settings.featureGates.nodeRepair=on", "logLevel=trace", "replicas=two",
		"tolerations.key=a", "controller.metrics.port=70000", "controller.image.repository=",
	} {
		path, _, _ := strings.Cut(strings.Replace(set, ".key", "", 1), "=")
		key := path[strings.LastIndex(path, ".")+1:]
		_, err := offline.try(t, "helm", "template", chart, named, "--set="+set)
		if err == nil {
			t.Errorf("%s is accepted", set)
		} else if _, complaint, _ := strings.Cut(err.Error(), "\n"); !strings.Contains(complaint, key) {
			t.Errorf("%s is refused without naming %s: %v", set, key, err)
		}
	}
}

func TestBothChartsCarryTheCurrentCRDs(t *testing.T) {
	t.Parallel()
	plain := render(t, named, "--include-crds")
	annotated := parse(t, offline.run(t, "helm", "template", crdChart, "--set=additionalAnnotations.owner=platform"))
	for _, want := range crds.All() {
		key := "CustomResourceDefinition/" + want.Name
		if diff := cmp.Diff(want, typed[apiextensionsv1.CustomResourceDefinition](t, plain, key)); diff != "" {
			t.Errorf("%s in the karpenter chart (-want +got):\n%s", want.Name, diff)
		}
		want.Annotations["owner"] = "platform"
		if diff := cmp.Diff(want, typed[apiextensionsv1.CustomResourceDefinition](t, annotated, key)); diff != "" {
			t.Errorf("%s in the karpenter-crd chart (-want +got):\n%s", want.Name, diff)
		}
	}
}
