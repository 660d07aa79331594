package controllers_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/loadline-io/loadline/test/fixture"
)

func TestAnObjectBeyondTheFirstPageIsSeen(t *testing.T) {
	b := newBench(t)
	const page = 500
	for i := range page {
		filler := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: b.options.Plan.Namespaces[0], Name: fmt.Sprint("a", i)}}
		if err := kube.Client.Create(t.Context(), filler); err != nil {
			t.Fatal(err)
		}
	}
	kube.Apply(t, fixture.Secret(t, b.a+"z", "shop.example.com"), site(b.a+"shop", "shop.example.com", fixture.TLS("z", "shop.example.com")))
	b.start().awaitAnswer(shared("web"), "https://shop.example.com/", b.a+"web:80")
}
