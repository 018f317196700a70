"""From a recording to a plot: python plot_recording.py RECORDING.csv FIGURE.png [COLUMNS]."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import simmatch

recording, figure_path, *columns = sys.argv[1:]
X = np.loadtxt(recording, delimiter=",")[:, : int(columns[0]) if columns else None]

pca = simmatch.StreamingPCA(n_components=10).fit(X)
clusters = simmatch.SoftClustering(n_components=10, random_state=0).fit_predict(X)
Y = pca.transform(X)

figure, (spectrum, cloud) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
spectrum.plot(range(1, 11), pca.explained_variance_ratio_, "o-")
spectrum.set(xlabel="Component", ylabel="Share of the variance")
cloud.scatter(Y[:, 0], Y[:, 1], c=clusters, cmap="tab10", s=4)
cloud.set(xlabel="Component 1", ylabel="Component 2")
figure.savefig(figure_path, dpi=200)
