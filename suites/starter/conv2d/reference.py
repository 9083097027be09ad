def kernel(image, weights, bias, features):
    filters, rows, cols = features.shape
    for f in range(filters):
        features[f, :, :] = bias[f]
        for c in range(image.shape[0]):
            for i in range(3):
                for j in range(3):
                    features[f, :, :] += weights[f, c, i, j] * image[c, i : i + rows, j : j + cols]
