#pragma once

#include "incerta/view.hpp"

namespace incerta::inline models {

/// Per point: the weighted means of the models' own parts [models, points], and the total.
struct AddModelParts {
  View<const double, 2> own_aleatoric;
  View<const double, 2> own_epistemic;
  const double* weights;
  const double* disagreement;
  double* aleatoric;
  double* epistemic;
  double* total;

  INCERTA_HOST_DEVICE void operator()(Index point) const {
    double noise = 0;
    double ignorance = 0;
    for (Index model = 0; model < own_aleatoric.shape[0]; ++model) {
      noise += weights[model] * own_aleatoric(model, point);
      ignorance += weights[model] * own_epistemic(model, point);
    }
    aleatoric[point] = noise;
    epistemic[point] = ignorance;
    total[point] = noise + ignorance + disagreement[point];
  }
};

}  // namespace incerta::inline models
