package helm

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestDashboardAndAlertsAreOptional(t *testing.T) {
	const dashboardKey, alertsKey = "ConfigMap/karpenter-dashboard", "PrometheusRule/karpenter"
	if plain := render(t, named); plain[dashboardKey] != nil || plain[alertsKey] != nil {
		t.Error("they are there by default")
	}
	objects := render(t, named, values(t, `
dashboard: {enabled: true, namespace: grafana, labels: {grafana_dashboard: 1}}
alerts: {enabled: true, additionalLabels: {release: prometheus}, disabled: [TenonStalePrices]}`))
	dashboard := typed[corev1.ConfigMap](t, objects, dashboardKey)
	if dashboard.Namespace != "grafana" || dashboard.Labels["grafana_dashboard"] != "1" || !json.Valid([]byte(dashboard.Data["tenon.json"])) {
		t.Errorf("the dashboard is %+v", dashboard)
	}
	rules := fmt.Sprint(objects[alertsKey])
	if !strings.Contains(rules, "release:prometheus") || !strings.Contains(rules, "{{ $labels.name }}") || strings.Contains(rules, "TenonStalePrices") {
		t.Errorf("the rules are %s", rules)
	}
	_, err := offline.try(t, "helm", "template", chart, named, "--set=alerts.enabled=true,alerts.disabled={Typo}")
	if err == nil || !strings.Contains(err.Error(), "no alert called Typo") {
		t.Errorf("disabling an alert that does not exist: %v", err)
	}
}
