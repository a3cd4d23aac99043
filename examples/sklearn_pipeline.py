"""Our descriptors and learners inside scikit-learn, in any mix with its own."""

from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import boolmodel as bm

images, labels = bm.sample_textures(per_class=20)

search = GridSearchCV(
    make_pipeline(bm.RandomSet(smooth=1), bm.C45()),
    {"randomset__slices": [2, 4, 12], "c45__min_cases": [2, 5]},
)
print("Best settings:", search.fit(images, labels).best_params_)

svm = make_pipeline(bm.MinkowskiCurves(), StandardScaler(), SVC())
print(f"Minkowski curves and an SVM: {cross_val_score(svm, images, labels).mean():.1%}")
