"""Contenders that train or run the paper's network. Each imports its own libraries."""

import numpy as np

WIDTH, BATCH, EPOCHS, ROUNDS = 52, 16, 20, 10
TARGET_SHARE = 0.4


def rows_and_labels(count, seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, WIDTH)).astype(np.float32)
    return rows, (rows[:, :4].sum(axis=1) + random.normal(size=count) > 0).astype(np.float32)


def accuracy(predict, seed):
    """Scored on new rows, once the timing is over."""

    def score():
        rows, labels = rows_and_labels(1000, seed + 1)
        return f"accuracy {np.mean((np.ravel(predict(rows)) > 0.5) == labels):.2f}"

    return score


def keras_network(**options):
    import keras
    from keras import layers

    dense = [layers.Dense(units, "relu") for units in (64, 32, 16)]
    pairs = [layers.Reshape((16, 1)), layers.MaxPooling1D(2), layers.Flatten()]
    head = [layers.Dropout(0.1), layers.Dense(1, "sigmoid")]
    network = keras.Sequential([keras.Input((WIDTH,)), *dense, *pairs, *head])
    network.compile(keras.optimizers.Adam(0.001), "binary_crossentropy", **options)
    return network


def fit_dualtake(count, seed):
    from dualtake import DenseClassifier

    data = rows_and_labels(count, seed)
    return lambda: accuracy(DenseClassifier().fit(*data).predict, seed)


def fit_keras(count, seed):
    data = rows_and_labels(count, seed)
    network = keras_network(steps_per_execution=256, jit_compile=True)
    untrained = network.get_weights()

    def fit(epochs=EPOCHS):
        network.set_weights(untrained)
        network.fit(*data, batch_size=BATCH, epochs=epochs, verbose=0)
        return accuracy(network.predict_on_batch, seed)

    fit(epochs=1)  # compiles
    return fit


def fit_sklearn(count, seed):
    from sklearn.neural_network import MLPClassifier

    data = rows_and_labels(count, seed)
    network = MLPClassifier((64, 32, 16), batch_size=BATCH, max_iter=EPOCHS, n_iter_no_change=99)
    return lambda: accuracy(network.fit(*data).predict, seed)


def boost_dualtake(count, seed):
    from dualtake import TrAdaBoostClassifier

    rows, labels = rows_and_labels(count, seed)
    domains = np.where(np.arange(count) < TARGET_SHARE * count, -1, 0)
    model = TrAdaBoostClassifier(n_estimators=ROUNDS, learning_rate=0.5)
    return lambda: accuracy(model.fit(rows, labels, sample_domain=domains).predict, seed)


def boost_adapt(count, seed):
    from adapt.instance_based import TrAdaBoost

    rows, labels = rows_and_labels(count, seed)
    target = np.arange(count) < TARGET_SHARE * count
    data = rows[~target], labels[~target], rows[target], labels[target]
    model = TrAdaBoost(keras_network(), n_estimators=ROUNDS, lr=0.5, verbose=0)
    schedule = {"epochs": EPOCHS, "batch_size": BATCH, "verbose": 0}
    return lambda: accuracy(model.fit(*data, **schedule).predict, seed)


def step_keras(size, seed):
    network, (row, _) = keras_network(), rows_and_labels(1, seed)
    network.predict_on_batch(row)  # compiles
    return lambda: f"{len(network.predict_on_batch(row))} prediction"
