//! Whatever the source, there is a translation or a reason, and never a failure of ours.

use fairlap_fuzz::fuzz;
use fairlap_translate::{Target, translate};

use crate::refusals::kernel;

const BODIES: [&str; 6] = [
    "for i in range(1, n - 1, 2):\n    x[i] += 0.5 * x[i - 1] ** 2 - x[-1] // 3",
    "a = np.outer(x, x)[1:, ::2].T\nx[0] = (a @ a.T).sum(axis=0).max() + a.shape[1]",
    "k = 0\nwhile k < n and x[k] > 0:\n    k += 1 << 2\n    if k % 3 == 1:\n        break\nx[:k] = 1",
    "def g(v, p=2):\n    return v[0] * p, len(v)\nu, w = g(x[2:5])\nx[:] = np.where(x > u, w, -x)",
    "t = np.zeros((2, 3, 4), dtype=np.int32).reshape(6, -1)\nx[0] = sum([t[j, 1] for j in range(3)])",
    "y = np.concatenate([x[:2], np.arange(3), np.linspace(0, 1, 4)])\nx[0] = np.roll(np.cumsum(y), 2)[1] + np.pad(y, 1)[0]",
];

#[test]
fn damaged_sources() {
    let mut targets = [Target::C, Target::CheckedC, Target::Fortran].into_iter().cycle();
    fuzz(&BODIES, 300, |body| {
        let refusal = translate(&kernel(body), targets.next().unwrap()).err();
        assert!(refusal.as_ref().is_none_or(|it| !it.reason.contains("itself failed")));
        refusal.is_none()
    });
}
