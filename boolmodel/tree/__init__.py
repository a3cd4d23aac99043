"""C4.5 decision trees and their ensembles. Nothing here knows of images."""
